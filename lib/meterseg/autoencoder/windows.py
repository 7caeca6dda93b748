"""Days x (total, peak, flat, valley) energy, in windows of whole weeks from a Monday."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from meterseg.cleaning.calendar import TARIFF_PERIODS

CHANNELS = 1 + len(TARIFF_PERIODS)
WEEK = 7
_CHUNK_DAYS = 3584  # keeps a layer's patches in cache


@dataclass(frozen=True)
class Windows:
    """A missing day holds the usual value of its weekday, so that a gap looks like no event.

    Only windows with a valid day exist, so a stray date stretches nothing.
    """

    values: np.ndarray  # float32 (windows, days, CHANNELS)
    known: np.ndarray  # float32 (windows, days, 1): one on valid days
    meter: np.ndarray

    def __len__(self) -> int:
        return len(self.meter)

    def __getitem__(self, rows: np.ndarray | slice) -> Windows:
        return Windows(self.values[rows], self.known[rows], self.meter[rows])

    @property
    def length(self) -> int:
        return self.known.shape[1]

    @property
    def day_counts(self) -> np.ndarray:
        return self.known.sum(axis=(1, 2))

    def chunks(self) -> Iterator[Windows]:
        size = _CHUNK_DAYS // self.length
        return (self[start : start + size] for start in range(0, len(self), size))

    def error(self, rebuilt: np.ndarray) -> float:
        """The mean squared error over the valid days."""
        squares = np.square((rebuilt - self.values) * self.known)
        return float(squares.sum(dtype=np.float64) / (CHANNELS * self.day_counts.sum()))
