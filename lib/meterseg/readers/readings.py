"""What every reader produces."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from meterseg.block import DAY_SECONDS
from meterseg.config.input import InputSettings


@dataclass(frozen=True)
class Readings:
    """Rows in any order. Row i belongs to meter `ids[codes[i]]`."""

    ids: pa.Array
    codes: np.ndarray  # int32
    seconds: np.ndarray  # int64: the interval's start on the local wall clock
    kwh: np.ndarray  # NaN where the cell is empty
    tags: dict[str, np.ndarray] = field(default_factory=dict)  # see `packing.TAGS`
    unreadable_rows: int = 0

    def __len__(self) -> int:
        return len(self.codes)

    def where(self, keep: np.ndarray) -> Readings:
        tags = {name: values[keep] for name, values in self.tags.items()}
        return replace(
            self, codes=self.codes[keep], seconds=self.seconds[keep], kwh=self.kwh[keep], tags=tags
        )

    def within(self, settings: InputSettings) -> Readings:
        if not (settings.start or settings.end):
            return self
        first, after = period_seconds(settings)
        return self.where((self.seconds >= first) & (self.seconds < after))


def period_seconds(settings: InputSettings) -> tuple[float, float]:
    """The half-open wall-clock range that `--start` and `--end` allow."""
    first, last = (
        int(np.datetime64(day, "s").astype(np.int64)) if day else endless
        for day, endless in ((settings.start, -np.inf), (settings.end, np.inf))
    )
    return first, last + DAY_SECONDS


class Split(Protocol):
    """A piece of the input that one task can read by itself."""

    @property
    def size_bytes(self) -> int: ...

    def read(self) -> Iterator[Readings]: ...


class Source(Protocol):
    """Files of one format, understood well enough to be cut into splits."""

    @property
    def readings_per_byte(self) -> float: ...

    def splits(self, target_bytes: int) -> Sequence[Split]: ...
