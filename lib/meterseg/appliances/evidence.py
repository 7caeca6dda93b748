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
    """Log-probabilities, bounded below."""
    return np.log(softmax(scores) + _FLOOR)


def prior_from(evidence: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """A day's log-prior, from its neighbours' evidence. A clear day can overrule it."""
    weight = np.minimum(neighbours, _NEIGHBOUR_WEIGHT)[:, None]
    return np.log(softmax(weight * evidence) + _SWAP_CHANCE / evidence.shape[1])


@kernel
def neighbour_means(
    values: np.ndarray, offsets: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of up to `reach` rows on either side of each row in its circuit, and their count.

    A row with no neighbours keeps its own values.
    """
    means, counts = values.copy(), np.zeros(len(values), np.int64)
    total = np.empty(values.shape[1])
    for circuit in range(len(offsets) - 1):
        first = end = offsets[circuit]
        total[:] = 0
        for day in range(offsets[circuit], offsets[circuit + 1]):
            while end < min(day + reach + 1, offsets[circuit + 1]):
                for column in range(len(total)):
                    total[column] += values[end, column]
                end += 1
            if first < day - reach:
                for column in range(len(total)):
                    total[column] -= values[first, column]
                first += 1
            counts[day] = count = end - first - 1
            for column in range(len(total) if count else 0):
                means[day, column] = (total[column] - values[day, column]) * (1 / count)
    return means, counts
