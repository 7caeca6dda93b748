"""How far the segments can be trusted: the choice of K, and the moves since the last run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from meterseg.features.days import ratio
from meterseg.report.charts import INK, Chart, Series, colour, line_chart

_MOST_ROWS = 10
_MOST_LABELS = 8
_MEASURES = {  # heading, unit and scale
    "explained": ("Differences explained", "%", 100),
    "stability": ("Stability when resampled", "%", 100),
    "silhouette": ("Separation", "silhouette", 1),
}


@dataclass(frozen=True)
class Choice:
    rows: list[dict[str, Any]]
    chosen: dict[str, Any]  # without the measures that are undefined
    charts: list[Chart]

    @classmethod
    def of(cls, evidence: pd.DataFrame) -> Choice:
        k, sse = evidence["k"].to_numpy(), evidence["sse"].to_numpy()
        evidence = evidence.assign(explained=1 - ratio(sse, sse[0]) if k[0] == 1 else np.nan)
        is_chosen = evidence["chosen"].to_numpy()
        step = -(-len(k) // _MOST_LABELS)
        labels = {float(at): str(at) for at in k[is_chosen.argmax() % step :: step]}
        charts = []
        for name, (heading, unit, scale) in _MEASURES.items():
            values = evidence[name].to_numpy() * scale
            if np.isfinite(values).sum() > 1:
                series = [
                    Series(heading, values, colour(0)),
                    Series("Chosen", np.where(is_chosen, values, np.nan), INK, "dot"),
                ]
                charts.append(line_chart(heading, k, series, labels, unit))
        chosen = evidence[is_chosen].iloc[0].dropna().to_dict()
        return cls(evidence.to_dict("records"), chosen, charts)


@dataclass(frozen=True)
class Moves:
    stayed: int
    moved: int
    joined: int
    left: int
    largest: list[Any]
    new_names: list[str]
    retired_names: list[str]

    @classmethod
    def of(cls, moves: pd.DataFrame, segments: pd.DataFrame) -> Moves:
        before, now = moves["from_segment"].notna(), moves["to_segment"].notna()
        both = moves[before & now]
        # Another model's segment can have the same id.
        same = (both["from_segment"] == both["to_segment"]) & (both["from_name"] == both["to_name"])
        old_names, names = moves["from_name"].dropna().unique(), segments["segment_name"].tolist()
        return cls(
            stayed=both["meters"][same].sum(),
            moved=both["meters"][~same].sum(),
            joined=moves["meters"][~before].sum(),
            left=moves["meters"][~now].sum(),
            largest=list(both[~same].nlargest(_MOST_ROWS, "meters").itertuples()),
            new_names=sorted(set(names) - set(old_names)),
            retired_names=sorted(set(old_names) - set(names)),
        )
