"""What goes wrong between a simulated home and the utility's records."""

from datetime import date

import numpy as np

from meterseg.simulation.dice import Dice

METER_FAULTS = {"none": 0.982, "dead": 0.007, "flat": 0.004, "short": 0.007}


def meter_faults(dice: Dice) -> np.ndarray:
    """Each meter's lasting fault, by name."""
    return np.array(list(METER_FAULTS))[dice.choice("fault", list(METER_FAULTS.values()))]


def spoil(
    wh: np.ndarray, dice: Dice, day: date, days_left: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One day's (meter, interval) values as recorded: value, copies sent, the last copy's value.

    A conflicting copy is the smaller one, so that keeping the largest recovers the truth.
    """
    fault = meter_faults(dice)
    wh = wh.copy()
    wh[fault == "dead"] = 0
    wh[fault == "flat"] = np.rint(dice.uniform("stuck at", 20, 200, 1))[fault == "flat"]

    today = dice.at(day.toordinal())
    hours = np.linspace(0, 24, wh.shape[1], endpoint=False)

    def spell(name: str, probability: float, shortest: float, longest: float) -> np.ndarray:
        hit = np.flatnonzero(today.chance(name, probability))
        start = today.uniform(f"{name} start", -shortest, 24, 1)[hit]
        end = start + today.uniform(f"{name} hours", shortest, longest, 1)[hit]
        during = np.zeros(wh.shape, bool)
        during[hit] = (start <= hours) & (hours < end)
        return during

    conflict = spell("conflict", 0.004, 0.25, 0.75) & (wh > 0)
    copies = 1 + (conflict | spell("repeat", 0.01, 1, 6)).astype(np.int8)
    copies[spell("short gap", 0.03, 0.25, 2) | spell("long gap", 0.008, 2.5, 10)] = 0
    copies[today.chance("lost day", 0.002)] = 0
    copies[(fault == "short") & (days_left > dice.uniform("days installed", 2, 6))] = 0
    return wh, copies, np.where(conflict, np.floor(wh / 2), wh)
