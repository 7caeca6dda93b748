"""One day of true load for a batch of simulated homes. Arrays are (home, interval)."""

from datetime import date

import numpy as np

from meterseg.simulation.dice import Dice
from meterseg.simulation.homes import Homes
from meterseg.simulation.lifestyles import MINUTES_PER_DAY, ROUTINES
from meterseg.simulation.weather import Weather

APPLIANCE_RUNS_PER_DAY = 6
APPLIANCE_SHARE = 0.35  # of the active load; the rest is lights and small devices


def end_uses_wh(
    homes: Homes, weather: Weather, day: date, interval_minutes: int
) -> dict[str, np.ndarray]:
    """Whole watt-hours per end use, and as `net` what a sound meter would record."""
    today = _Day(homes, day, interval_minutes)
    hours = today.minutes / 60
    # Walls delay the outdoor temperature's effect.
    felt_c = weather.temperature_c(day, hours - 1).astype(np.float32)[homes.station]
    sunshine = weather.sunshine(day, hours).astype(np.float32)[homes.station]
    kw = {
        "heating": today.heating_kw(felt_c),
        "cooling": today.cooling_kw(felt_c),
        "water_heating": today.water_heating_kw(),
        "other": today.other_kw(),
        "solar": homes.solar_kw[:, None] * sunshine,
    }
    wh = {use: np.rint(power * (1000 * interval_minutes / 60)) for use, power in kw.items()}
    net = wh["heating"] + wh["cooling"] + wh["water_heating"] + wh["other"] - wh["solar"]
    return {"net": net, **wh}


class _Day:
    """Who is in and active when, and the power that follows from it."""

    def __init__(self, homes: Homes, day: date, interval_minutes: int) -> None:
        self.homes = homes
        self.interval_minutes = interval_minutes
        self.minutes = np.arange(interval_minutes / 2, MINUTES_PER_DAY, interval_minutes)
        self.dice = homes.dice.at(day.toordinal())
        self.present = ~_away(homes.dice, day)
        routines = ROUTINES[:, int(day.weekday() >= 5)]
        self.routine_mean = routines.mean(axis=1)[homes.lifestyle]
        self.routine_cdf = np.cumsum(routines / routines.sum(axis=1, keepdims=True), axis=1)
        self.shift_minutes = homes.shift_minutes + self.dice.normal("running late", 25)
        minute = self.minutes.astype(np.int32) - self.shift_minutes.astype(np.int32)[:, None]
        self.activity = routines[homes.lifestyle[:, None], minute % MINUTES_PER_DAY]
        self.activity *= self.present[:, None]
        # Thermostats are set back while people sleep or are out.
        self.comfort = (0.3 + 0.75 * self.activity) * self.dice.uniform("thermostat", 0.85, 1.15, 1)
        self.comfort *= self.dice.uniform("cycling", 0.7, 1.3, len(self.minutes))
        self.night_rate_starts = homes.dice.uniform("time switch", 15, 90, 1)

    def heating_kw(self, felt_c: np.ndarray) -> np.ndarray:
        homes = self.homes
        need_kw = homes.heating_kw_per_c[:, None] * (homes.heats_below_c[:, None] - felt_c).clip(0)
        charge_minutes = self.dice.uniform("charge", 300, 360, 1)
        stored_kwh = 24 * need_kw.mean(axis=1, keepdims=True)
        stored_kw = self._runs_kw(self.night_rate_starts, charge_minutes, stored_kwh)
        return np.where(homes.stores_heat[:, None], stored_kw, need_kw * self.comfort)

    def cooling_kw(self, felt_c: np.ndarray) -> np.ndarray:
        excess_c = (felt_c - self.homes.cools_above_c[:, None]).clip(0)
        return self.homes.cooling_kw_per_c[:, None] * excess_c * self.comfort

    def water_heating_kw(self) -> np.ndarray:
        """A tank reheats after each of two draws, or back to back on the night rate."""
        drawn_kwh = (self.homes.hot_water_kwh * self.present * self.routine_mean / 2)[:, None]
        kwh = drawn_kwh * self.dice.uniform("hot water", 0.6, 1.4, 2)
        minutes = (60 * kwh / 2.0).clip(1, 180)  # a 2 kW element
        at_night = self.night_rate_starts + minutes.cumsum(axis=1) - minutes
        starts = np.where(self.homes.stores_heat[:, None], at_night, self._moments("draws", 2))
        return self._runs_kw(starts, minutes, kwh)

    def other_kw(self) -> np.ndarray:
        homes, dice, runs = self.homes, self.dice, APPLIANCE_RUNS_PER_DAY
        active_kw = (homes.active_kw * dice.lognormal("busy", 0.2))[:, None]
        steady_kw = (1 - APPLIANCE_SHARE) * active_kw * self.activity + homes.always_on_kw[:, None]
        steady_kw *= dice.uniform("flicker", 0.7, 1.3, len(self.minutes))
        appliance_kwh = (
            24 * APPLIANCE_SHARE * active_kw * (self.present * self.routine_mean)[:, None]
        )
        kwh = appliance_kwh / runs * dice.lognormal("run energy", 0.7, runs)
        minutes = (60 * kwh / dice.uniform("run power", 1, 3, runs)).clip(2, 150)
        return steady_kw + self._runs_kw(self._moments("runs", runs) - minutes / 2, minutes, kwh)

    def _moments(self, name: str, count: int) -> np.ndarray:
        """Minutes of the day, likelier when the home is active."""
        # Adding the lifestyle's number makes one rising curve of all the distributions.
        curve = (self.routine_cdf + np.arange(len(self.routine_cdf))[:, None]).ravel()
        draws = self.dice.uniform(name, 0, 1, count) + self.homes.lifestyle[:, None]
        return np.searchsorted(curve, draws) % MINUTES_PER_DAY + self.shift_minutes[:, None]

    def _runs_kw(self, starts: np.ndarray, minutes: np.ndarray, kwh: np.ndarray) -> np.ndarray:
        """Mean power per interval of steady runs, given as (home, run). Runs wrap at midnight."""
        homes, slots = len(starts), len(self.minutes)
        starts = starts % MINUTES_PER_DAY
        edges = np.hstack([starts, starts + minutes]) / self.interval_minutes
        step_kw = np.hstack([kwh / minutes, -kwh / minutes]) * 60
        late, slot = np.modf(edges)
        cells = (slot.astype(int) + 2 * slots * np.arange(homes)[:, None]).ravel()
        steps = np.bincount(
            np.concatenate([cells, cells + 1]),
            np.concatenate([step_kw * (1 - late), step_kw * late], axis=None),
            minlength=homes * 2 * slots,
        )
        kw = steps.reshape(homes, -1).cumsum(axis=1, dtype=np.float32)
        return (kw[:, :slots] + kw[:, slots:]).clip(0)


def _away(dice: Dice, day: date) -> np.ndarray:
    """Now and then a home is empty from some day of a week to its end."""
    week = dice.at(day.toordinal() - day.weekday())
    return week.chance("trip", 0.07) & (week.uniform("leaves", -1, 6) < day.weekday())
