"""Temperature and sunshine at a few stations, as functions of the date and the seed alone."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from meterseg.simulation.dice import Dice

STATIONS = np.array(["coast", "inland", "south"])
MEAN_C = np.array([[11.5], [10.0], [16.5]])
SEASONAL_SWING_C = np.array([[7.0], [11.0], [9.5]])
DAILY_SWING_C = np.array([[2.5], [4.5], [5.0]])
LATITUDE = np.radians([[48.0], [46.0], [39.0]])
FRONT_PERIODS_DAYS = np.array([3.1, 4.7, 7.9, 12.3, 21.7])


@dataclass(frozen=True)
class Weather:
    """Results are (station, hour of the day)."""

    seed: int

    def temperature_c(self, day: date, hours: np.ndarray) -> np.ndarray:
        days = day.toordinal() + hours / 24
        phases = self._dice.uniform("fronts", 0, 1, len(FRONT_PERIODS_DAYS))
        cycles = days[:, None] / FRONT_PERIODS_DAYS + phases[:, None, :]
        fronts_c = 1.9 * np.sin(2 * np.pi * cycles).sum(axis=2)
        season_c = SEASONAL_SWING_C * _season(day, warmest_day=201)
        return MEAN_C + season_c + fronts_c + DAILY_SWING_C * np.cos(np.pi * (hours - 15) / 12)

    def sunshine(self, day: date, hours: np.ndarray) -> np.ndarray:
        """A solar panel's output as a share of its rating."""
        declination = np.radians(23.44) * _season(day, warmest_day=172)
        turn = np.cos(np.pi * (hours - 12.3) / 12)
        height = np.sin(LATITUDE) * np.sin(declination)
        height = height + np.cos(LATITUDE) * np.cos(declination) * turn
        dice = self._dice.at(day.toordinal())
        cover = dice.uniform("cover", -0.3, 1.0, 1) + dice.normal("clouds", 0.15, 24)
        return 0.85 * np.maximum(height, 0) * (1 - cover.clip(0, 0.9))[:, hours.astype(int)]

    @property
    def _dice(self) -> Dice:
        return Dice(len(STATIONS), (self.seed,))


def _season(day: date, warmest_day: int) -> float:
    return np.cos(2 * np.pi * (day.timetuple().tm_yday - warmest_day) / 365.25)
