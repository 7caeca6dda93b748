"""The feature sets that a fleet can be clustered on.

Each gives an array (meters, 1 + FOLDS, width): the meter's vector from all of its days, then from
all but one fold of them. How far those differ is what `confidence` rests on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from meterseg.features.days import DayMatrix, ratio
from meterseg.features.load import daypart_kw, or_other_day_type
from meterseg.features.nmf import Factors

# These, and the weight of `nmf`, predicted other weeks best. See docs/segments.md.
_SHAPE_POWER = 0.9
_REST_DAY_WEIGHT = 0.15


@dataclass(frozen=True)
class Household:
    """What is known of a block's usable meters by the time that their vectors are made."""

    days: DayMatrix
    is_rest_day: np.ndarray
    factors: Factors
    uses: list[DayMatrix]  # the end uses that are clustered on, if any


@dataclass(frozen=True)
class FeatureSet:
    vectors: Callable[[Household], np.ndarray] | None  # None: learnt from the stored days
    weight: float = 1.0  # its variance, beside that of the sets it is joined with
    z_scored: Literal["no", "by column", "by day"] = "no"  # which columns get equal variance


def _shape(homes: Household) -> np.ndarray:
    """A standard week's mean day, scaled to a mean of one, then how its rest days differ."""
    profiles = homes.days.replicate_means(homes.days.kw, homes.is_rest_day, 2)
    workday, rest_day = np.moveaxis(or_other_day_type(profiles), 2, 0)
    week = (5 * workday + 2 * rest_day) / 7
    scale = ratio(np.float32(1), week.mean(axis=2, keepdims=True), 0)
    contrast = daypart_kw(workday - rest_day) * (_REST_DAY_WEIGHT * (homes.days.slots / 4) ** 0.5)
    return np.concatenate([(week * scale).clip(min=0) ** _SHAPE_POWER, contrast * scale], axis=2)


def _nmf(homes: Household) -> np.ndarray:
    """Square roots of the components' shares of the energy."""
    kw = homes.days.replicate_means(homes.factors.daily_kw)[:, :, 0]
    return np.sqrt(ratio(kw, kw.sum(axis=2, keepdims=True), 0).clip(min=0))


def _dayparts(homes: Household) -> np.ndarray:
    """Wang et al.'s four features: mean kW in each quarter of the day."""
    return np.nan_to_num(homes.days.replicate_means(daypart_kw(homes.days.kw))[:, :, 0])


def _end_uses(homes: Household) -> np.ndarray:
    """Lu et al.'s matrix of end use by time of day, in kW."""
    means = [use.replicate_means(use.kw)[:, :, 0] for use in homes.uses]
    return np.nan_to_num(np.concatenate(means, axis=2))


FEATURE_SETS = {
    "shape": FeatureSet(_shape),
    "nmf": FeatureSet(_nmf, weight=0.01),
    "dayparts": FeatureSet(_dayparts, z_scored="by column"),
    "end-uses": FeatureSet(_end_uses, z_scored="by day"),
    "autoencoder": FeatureSet(None),
}
