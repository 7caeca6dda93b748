"""What every way of splitting a load offers, and the two ways that need no labels."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from meterseg.enduses import anchored, routine
from meterseg.enduses.hours import Hours
from meterseg.features.days import Columns

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Split:
    weights: np.ndarray  # (uses, days, 24), non-negative: the load is shared out in proportion
    traits: Columns = field(default_factory=dict)  # per meter


class Method(Protocol):
    @property
    def uses(self) -> tuple[str, ...]:
        """`other` comes last."""

    @property
    def needs_weather(self) -> bool: ...

    def split(self, hours: Hours) -> Split: ...


class ByTemperature:
    uses = anchored.USES
    needs_weather = True

    def split(self, hours: Hours) -> Split:
        fit = anchored.split_by_temperature(hours)
        return Split(fit.kw, balance_temperatures(fit))


class ByTimeOfDay:
    uses = routine.USES
    needs_weather = False

    def split(self, hours: Hours) -> Split:
        return Split(routine.split_by_time_of_day(hours))


def balance_temperatures(fit: anchored.Anchored) -> Columns:
    return {"heating_balance_c": fit.heating_balance_c, "cooling_balance_c": fit.cooling_balance_c}


def shares_of(weights: np.ndarray) -> np.ndarray:
    """Shares that add up to one. An hour that nothing claims goes to `other`."""
    total = weights.sum(axis=0)
    unclaimed = ~(total > 1e-20)
    shares = weights / np.where(unclaimed, np.float32(np.inf), total)
    shares[-1] += unclaimed
    return shares
