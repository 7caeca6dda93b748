"""How a meter's days become the network's input. A model stores this with its weights."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from meterseg.autoencoder.windows import CHANNELS, WEEK, Windows
from meterseg.cleaning.calendar import tariff_period_of
from meterseg.config import Settings
from meterseg.features.days import DayMatrix, ratio

_A_MONDAY = 4  # 1970-01-05
_MOST_SHIFTS = 4
_FULL_ENOUGH = 0.75
_LEAST_SPREAD = 0.01  # a channel that hardly varies must not be blown up


@dataclass(frozen=True)
class Layout:
    periods: list[int]  # each slot's tariff period
    weeks: int
    monday: int  # a window starts on this date
    means: list[float]  # of each channel
    spreads: list[float]

    @classmethod
    def of(cls, days: DayMatrix, settings: Settings) -> Layout:
        periods = tariff_period_of(days.slot_hours, settings.calendar).tolist()
        weeks = min(settings.autoencoder.window_weeks, -(-int(days.day_counts.max()) // WEEK))
        first = int(np.median(days.days[days.offsets[:-1][days.day_counts > 0]]))
        energy = daily_energy(days, periods).astype(np.float64)
        means, spreads = energy.mean(axis=0), energy.std(axis=0).clip(min=_LEAST_SPREAD)
        monday = first - (first - _A_MONDAY) % WEEK
        return cls(periods, weeks, monday, means.tolist(), spreads.tolist())

    def values(self, days: DayMatrix) -> np.ndarray:
        """float32 (days, CHANNELS), standardised."""
        means, spreads = np.array([self.means, self.spreads], np.float32)
        return (daily_energy(days, self.periods) - means) / spreads

    def cut(self, days: DayMatrix, shift_weeks: int = 0) -> Windows:
        """Windows that lie end to end along the calendar."""
        values = self.values(days)
        number, place = np.divmod(days.days - self.monday - WEEK * shift_weeks, WEEK * self.weeks)
        opens = np.ones(len(number), bool)
        opens[1:] = (np.diff(number) != 0) | (np.diff(days.meter) != 0)
        meter = days.meter[opens]

        by_weekday = days.means(values, place % WEEK, WEEK)
        usual = np.where(np.isnan(by_weekday), days.means(values)[:, None], by_weekday)
        grid = np.tile(usual.astype(np.float32)[meter], (1, self.weeks, 1))
        known = np.zeros((*grid.shape[:2], 1), np.float32)
        cells = opens.cumsum() - 1, place
        grid[cells], known[cells] = values, 1
        return Windows(grid, known, meter)

    def slide(self, days: DayMatrix) -> Windows:
        """Overlapping windows to learn from: each meter's fullest, from successive Mondays."""
        cuts = [self.cut(days, shift) for shift in range(min(self.weeks, _MOST_SHIFTS))]
        windows = Windows(
            np.concatenate([part.values for part in cuts]),
            np.concatenate([part.known for part in cuts]),
            np.concatenate([part.meter for part in cuts]),
        )
        fullest = np.zeros(len(days))
        np.maximum.at(fullest, windows.meter, windows.day_counts)
        return windows[windows.day_counts > _FULL_ENOUGH * fullest[windows.meter]]


def daily_energy(days: DayMatrix, periods: list[int]) -> np.ndarray:
    """(days, CHANNELS) square roots of energy over the meter's daily mean, which drops its size."""
    energy = np.zeros((CHANNELS, len(days.days)), np.float32)
    for period, kw in zip(periods, days.kw.T, strict=True):
        energy[1 + period] += kw
    energy[0] = energy[1] + energy[2] + energy[3]
    scale = ratio(np.ones(1), days.means(energy[0, :, None])[:, 0], 0).astype(np.float32)
    return np.sqrt(energy.clip(min=0) * scale[days.meter]).T
