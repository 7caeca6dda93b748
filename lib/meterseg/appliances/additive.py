"""The default scorer: each trait votes for each type along a broken line, and the votes add up.

With a handful of devices per type, trees learn the devices by heart. Smooth votes from many
traits carry over better to a device that was never seen.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from meterseg.appliances.circuits import Labelled
from meterseg.appliances.traits import NAMES, describe
from meterseg.compiled import kernel

_KNOTS = 7
_SLOPE_WEIGHT = 0.3  # a straight line is also offered, so it costs less than a bend
_INVERSE_PENALTY = 0.05
_VARIANTS_PER_TYPE = 300
_POWER_SPREAD = 0.15
_SHIFT_HOURS = 1
_QUIRK_WEIGHT = 0.7


@dataclass(frozen=True)
class Additive:
    shapes: ClassVar = {"low": "T", "high": "T", "votes": "TKG", "bias": "G"}

    low: np.ndarray  # each trait's first knot; the others follow evenly up to `high`
    high: np.ndarray
    votes: np.ndarray  # (traits, knots, types)
    bias: np.ndarray

    def scores(self, watts: np.ndarray, traits: np.ndarray) -> np.ndarray:
        """(days, types), to be turned into probabilities by softmax."""
        return _add_votes(traits, self.low, self.high, self.votes, self.bias)

    def importance(self, watts: np.ndarray, traits: np.ndarray) -> dict[str, float]:
        """How far each trait's votes move between these days."""
        votes = np.einsum("dtk,tkg->tdg", _tents(traits, self.low, self.high), self.votes)
        return dict(zip(NAMES, votes.var(axis=1).sum(axis=1).tolist(), strict=True))

    def is_sound(self) -> bool:
        return self.votes.shape[1] == _KNOTS and bool((self.high > self.low).all())


def fit_additive(labelled: Labelled, rng: np.random.Generator) -> Additive:
    """Penalised multinomial logistic regression, with every type equally likely beforehand."""
    from sklearn.linear_model import LogisticRegression  # executors do without it

    watts, truth = variants(labelled, rng)
    traits = describe(watts)
    low = traits.min(axis=0).astype(np.float64)
    high = np.maximum(traits.max(axis=0), low + 0.1)
    slope = _SLOPE_WEIGHT / np.maximum(traits.std(axis=0), 0.02)

    def expand(traits: np.ndarray) -> np.ndarray:
        tents = _tents(traits, low, high).reshape(len(traits), -1)
        return np.hstack([tents, traits.clip(low, high) * slope], dtype=np.float32)

    rows = expand(traits)
    centre = rows.mean(axis=0)
    # Lending each row another device's departure from its type teaches the fit to ignore such.
    quirks = _quirks(labelled, expand(describe(labelled.watts)))
    signs = rng.choice([-_QUIRK_WEIGHT, _QUIRK_WEIGHT], (len(rows), 1))
    rows += signs * quirks[rng.integers(len(quirks), size=len(rows))] - centre
    fitted = LogisticRegression(C=_INVERSE_PENALTY, tol=1e-3, max_iter=500).fit(rows, truth)

    weights, bias = fitted.coef_.T.astype(np.float64), fitted.intercept_.astype(np.float64)
    if len(labelled.types) == 2:  # scikit-learn then gives the second type's log-odds alone
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    bends, slopes = weights[: -len(NAMES)], weights[-len(NAMES) :]
    lines = np.linspace(low * slope, high * slope, _KNOTS).T[:, :, None] * slopes[:, None]
    return Additive(low, high, bends.reshape(lines.shape) + lines, bias - centre @ weights)


def variants(labelled: Labelled, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Days as a slightly larger or smaller device would draw them at another hour, with types.

    A circuit counts by the root of its days, so one long recording can't stand for its type.
    """
    weight = labelled.days.day_counts[labelled.days.meter] ** -0.5
    chances = (weight * (labelled.day_type == kind) for kind in range(len(labelled.types)))
    rows = np.concatenate(
        [rng.choice(len(weight), _VARIANTS_PER_TYPE, p=each / each.sum()) for each in chances]
    )
    slots = labelled.days.slots
    shift = np.rint(rng.normal(0, _SHIFT_HOURS * slots / 24, (len(rows), 1))).astype(int)
    shifted = labelled.watts[rows[:, None], (np.arange(slots) + shift) % slots]
    size = rng.lognormal(0, _POWER_SPREAD, (len(rows), 1)).astype(np.float32)
    return shifted * size, labelled.day_type[rows]


def _quirks(labelled: Labelled, rows: np.ndarray) -> np.ndarray:
    """Each circuit's mean row, less that of the circuits of its type."""
    means = labelled.days.means(rows)
    for kind in range(len(labelled.types)):
        own = labelled.circuit_type == kind
        means[own] -= means[own].mean(axis=0)
    return means


def _tents(traits: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(days, traits, knots): each value shared between the two knots around it."""
    place = ((traits - low) / (high - low)).clip(0, 1) * (_KNOTS - 1)
    gaps = place.astype(np.float32)[:, :, None] - np.arange(_KNOTS, dtype=np.float32)
    return np.maximum(1 - np.abs(gaps), 0)


@kernel
def _add_votes(
    traits: np.ndarray, low: np.ndarray, high: np.ndarray, votes: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    scores = np.empty((len(traits), len(bias)))
    scale = (_KNOTS - 1) / (high - low)
    for day in range(len(traits)):
        total = scores[day]
        total[:] = bias
        for trait in range(len(low)):
            place = min(max((traits[day, trait] - low[trait]) * scale[trait], 0.0), _KNOTS - 1)
            knot = min(max(int(place), 0), _KNOTS - 2)
            left, right, share = votes[trait, knot], votes[trait, knot + 1], place - knot
            for kind in range(len(total)):
                total[kind] += left[kind] + share * (right[kind] - left[kind])
    return scores
