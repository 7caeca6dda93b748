"""Each meter's days x (total, peak, flat, valley) energy, cut into windows of whole weeks."""

from dataclasses import dataclass

import numpy as np

from meterseg.cleaning.calendar import TARIFF_PERIODS
from meterseg.features.days import DayMatrix, ratio

CHANNELS = 1 + len(TARIFF_PERIODS)
WEEK = 7
_A_MONDAY = 4  # 1970-01-05
_MOST_SHIFTS = 4
_FULL_ENOUGH = 0.75


@dataclass(frozen=True)
class Windows:
    """Only windows that hold a valid day exist, so a stray date stretches nothing."""

    values: np.ndarray  # float32 (windows, days, CHANNELS), zero on missing days
    known: np.ndarray  # float32 (windows, days, 1), one on valid days
    meter: np.ndarray

    def __len__(self) -> int:
        return len(self.meter)

    def __getitem__(self, rows: np.ndarray | slice) -> "Windows":
        return Windows(self.values[rows], self.known[rows], self.meter[rows])

    @property
    def day_counts(self) -> np.ndarray:
        return self.known.sum(axis=(1, 2))

    def filled(self) -> np.ndarray:
        """The values, with a missing day as its weekday's mean plus the lead of its week."""
        gappy = np.flatnonzero(self.day_counts < self.known.shape[1])
        weeks = len(gappy), self.known.shape[1] // WEEK, WEEK
        known = self.known[gappy].reshape(*weeks, 1)
        values = self.values[gappy].reshape(*weeks, CHANNELS) * known
        sums, counts = values.sum(axis=1, keepdims=True), known.sum(axis=1, keepdims=True)
        mean = ratio(sums.sum(axis=2, keepdims=True), counts.sum(axis=2, keepdims=True), 0)
        weekday = np.where(counts > 0, ratio(sums, counts), mean)
        lead = ((values - weekday) * known).sum(axis=2, keepdims=True)
        lead /= known.sum(axis=2, keepdims=True) + 1  # a single day is weak evidence
        filled = self.values.copy()
        filled[gappy] = np.where(known, values, weekday + lead).reshape(filled[gappy].shape)
        return filled

    def error(self, rebuilt: np.ndarray) -> float:
        """The mean squared error over the valid days."""
        squares = np.square((rebuilt - self.values) * self.known)
        return float(squares.sum(dtype=np.float64) / (CHANNELS * self.day_counts.sum()))


def monday_before(day: int) -> int:
    return day - (day - _A_MONDAY) % WEEK


def daily_energy(days: DayMatrix, periods: np.ndarray) -> np.ndarray:
    """(days, CHANNELS) square roots of energy over the meter's daily mean, which leaves size out.

    `periods` holds each slot's tariff period.
    """
    energy = np.zeros((CHANNELS, len(days.days)), np.float32)
    for slot, period in enumerate(periods):
        energy[1 + period] += days.kw[:, slot]
    energy[0] = energy[1] + energy[2] + energy[3]
    scale = ratio(np.ones(1), days.means(energy[0, :, None])[:, 0], 0).astype(np.float32)
    return np.sqrt(energy.clip(min=0) * scale[days.meter]).T


def cut(days: DayMatrix, values: np.ndarray, weeks: int, monday: int) -> Windows:
    """Windows that lie end to end along the calendar, one of which starts on `monday`."""
    number, place = np.divmod(days.days - monday, weeks * WEEK)
    opens = np.ones(len(number), bool)
    opens[1:] = (np.diff(number) != 0) | (np.diff(days.meter) != 0)
    shape = int(opens.sum()), weeks * WEEK
    filled, known = (np.zeros((*shape, width), np.float32) for width in (CHANNELS, 1))
    cells = opens.cumsum() - 1, place
    filled[cells], known[cells] = values, 1
    return Windows(filled, known, days.meter[opens])


def slide(days: DayMatrix, values: np.ndarray, weeks: int, monday: int) -> Windows:
    """Overlapping windows to learn from: each meter's fullest, starting on successive Mondays."""
    cuts = [cut(days, values, weeks, monday + WEEK * s) for s in range(min(weeks, _MOST_SHIFTS))]
    windows = Windows(
        np.concatenate([part.values for part in cuts]),
        np.concatenate([part.known for part in cuts]),
        np.concatenate([part.meter for part in cuts]),
    )
    fullest = np.zeros(len(days))
    np.maximum.at(fullest, windows.meter, windows.day_counts)
    return windows[windows.day_counts > _FULL_ENOUGH * fullest[windows.meter]]
