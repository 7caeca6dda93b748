"""Weigh the days of one circuit together. A plug seldom changes its device, but it can."""

import numpy as np

from meterseg.compiled import kernel

_FLOOR = 0.005  # one odd day must not veto a type
_NEIGHBOUR_WEIGHT = 6  # days of one device repeat each other, so many count as a few
_SWAP_CHANCE = 0.05


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def evidence_of(scores: np.ndarray) -> np.ndarray:
    """Each day's log-probabilities, bounded below."""
    return np.log(softmax(scores) + _FLOOR)


def with_neighbours(scores: np.ndarray, offsets: np.ndarray, neighbour_days: int) -> np.ndarray:
    """The days around set a day's prior. A day that is clearly something else overrules them."""
    around = _neighbour_means(evidence_of(scores), offsets, neighbour_days)
    return scores + np.log(softmax(around) + _SWAP_CHANCE / scores.shape[1])


@kernel
def _neighbour_means(evidence: np.ndarray, offsets: np.ndarray, reach: int) -> np.ndarray:
    around = np.zeros(evidence.shape)
    for circuit in range(len(offsets) - 1):
        for day in range(offsets[circuit], offsets[circuit + 1]):
            first = max(day - reach, offsets[circuit])
            end = min(day + reach + 1, offsets[circuit + 1])
            weight = _NEIGHBOUR_WEIGHT / max(end - first - 1, _NEIGHBOUR_WEIGHT)
            for other in range(first, end):
                if other != day:
                    for kind in range(evidence.shape[1]):
                        around[day, kind] += weight * evidence[other, kind]
    return around
