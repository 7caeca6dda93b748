"""The fleet's highest hours, what each meter draws in them, and how much of that could move."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from meterseg.features.days import Columns, DayMatrix, ratio
from meterseg.tally import Tally, fixed

# Potentials are rounded to these, so that a histogram of fixed size gives exact ranks:
# whole watts up to 1 kW, and three digits above.
_LEVELS_KW = np.concatenate(
    [np.arange(1000) / 1000, *(np.arange(100, 1000) * 10.0**power / 100 for power in range(6))]
)


def fleet_load(days: DayMatrix) -> Tally:
    """For each date: the summed kW in each hour, followed by the number of meters."""
    dates, date_of, meters = np.unique(days.days, return_inverse=True, return_counts=True)
    if not len(dates):
        return {}
    by_date = fixed(_hourly(days.kw)[np.argsort(date_of, kind="stable")])
    sums = np.add.reduceat(by_date, np.cumsum(meters) - meters)
    return dict(zip(dates.tolist(), np.column_stack([sums, meters]), strict=True))


@dataclass(frozen=True)
class FleetPeak:
    dates: np.ndarray  # sorted
    hours: np.ndarray  # bool (dates, 24)

    @classmethod
    def of(cls, load: Tally, hour_count: int) -> FleetPeak:
        """By the load per reporting meter, on dates when at least half as many report as ever."""
        dates = np.array(sorted(load))
        sums = np.array([load[date] for date in dates])
        covered = sums[:, 24] >= sums[:, 24].max() / 2
        dates, mean = dates[covered], sums[covered, :24] / sums[covered, 24:]
        hours = np.zeros(mean.shape, bool)
        hours.flat[np.argsort(-mean.ravel(), kind="stable")[:hour_count]] = True
        return cls(dates[hours.any(axis=1)], hours[hours.any(axis=1)])

    def starts(self) -> list[str]:
        date, hour = np.nonzero(self.hours)
        return [f"{start}:00" for start in (self.dates[date] * 24 + hour).astype("datetime64[h]")]

    def describe(self, days: DayMatrix, base_kw: np.ndarray) -> Columns:
        """Potential is the mean load above base, discounted by how uneven it is between the hours.

        Both figures are NaN for a meter with no valid day among the peak's.
        """
        position = np.searchsorted(self.dates, days.days).clip(max=len(self.dates) - 1)
        rows = np.flatnonzero(self.dates[position] == days.days)
        row, hour = np.nonzero(self.hours[position[rows]])
        meter, kw = days.meter[rows[row]], _hourly(days.kw[rows])[row, hour].astype(np.float64)
        above = (kw - base_kw[meter]).clip(min=0)

        def mean(values: np.ndarray) -> np.ndarray:
            totals = np.bincount(meter, values, len(days))
            return ratio(totals, np.bincount(meter, minlength=len(days)))

        excess = mean(above)
        dependability = ratio(excess**2, mean(above**2), 0)
        potential = excess * dependability
        return {
            "fleet_peak_kw": mean(kw),
            "potential_kw": np.where(np.isnan(potential), np.nan, _LEVELS_KW[_level(potential)]),
        }


def potential_histogram(potential_kw: np.ndarray) -> np.ndarray:
    return np.bincount(_level(potential_kw[~np.isnan(potential_kw)]), minlength=len(_LEVELS_KW))


def potential_ranks(potential_kw: np.ndarray, histogram: np.ndarray) -> np.ndarray:
    """One more than the number of meters in the fleet with a greater potential."""
    return (1 + histogram.sum() - histogram.cumsum())[_level(potential_kw)]


def _level(potential_kw: np.ndarray) -> np.ndarray:
    return np.searchsorted((_LEVELS_KW[1:] + _LEVELS_KW[:-1]) / 2, potential_kw)


def _hourly(kw: np.ndarray) -> np.ndarray:
    slots = kw.shape[1]
    return kw if slots == 24 else kw.reshape(len(kw), 24, slots // 24).mean(axis=2)
