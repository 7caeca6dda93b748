"""Sort the values of each `--meters` attribute into a few groups that can be counted."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from meterseg.features.batch import ATTRIBUTES

OTHER, UNKNOWN = "(other)", "(unknown)"
_MOST_VALUES = 12


@dataclass(frozen=True)
class Grouping:
    """The commonest values or, for a measure such as floor area, its quarters."""

    values: list[str]
    edges: np.ndarray | None = None

    @classmethod
    def of(cls, column: pd.Series) -> Grouping:
        seen = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        numbers = pd.to_numeric(column.dropna(), errors="coerce")
        is_code = seen.index.str.match(r"0\d").any() if len(seen) else False
        if len(seen) <= _MOST_VALUES or is_code or np.isfinite(numbers).mean() < 0.9:
            return cls(seen.index[:_MOST_VALUES].tolist())
        quartiles = numbers[np.isfinite(numbers)].quantile([0.25, 0.5, 0.75])
        edges = np.unique([float(f"{edge:.4g}") for edge in quartiles])
        between = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
        return cls([f"under {edges[0]:g}", *between, f"{edges[-1]:g} or more"], edges)

    @property
    def names(self) -> list[str]:
        return [*self.values, OTHER, UNKNOWN]

    def groups(self, column: pd.Series) -> np.ndarray:
        """Indices into `names`."""
        if self.edges is None:
            found = pd.Index(self.values, dtype=object).get_indexer(column)
        else:
            numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
            found = np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers, "right"))
        other = len(self.values)
        return np.select([column.isna(), found < 0], [other + 1, other], found)


def attributes_of(meters: pa.Table) -> pd.DataFrame:
    if ATTRIBUTES not in meters.column_names:
        return pd.DataFrame()
    return pa.Table.from_struct_array(meters[ATTRIBUTES]).drop_columns("meter_id").to_pandas()


def choose_groupings(sample: pa.Table) -> dict[str, Grouping]:
    return {str(name): Grouping.of(column) for name, column in attributes_of(sample).items()}
