"""The chance that a meter keeps its label on other days of the same season."""

import numpy as np

from meterseg.clustering.model import ClusterModel
from meterseg.features.days import FOLDS, ratio


def noise_variance(deviations: np.ndarray) -> np.ndarray:
    """The jackknife's estimate of a point's squared error, from (meters, FOLDS, ...) moves."""
    return np.einsum("mf...,mf...->m...", deviations, deviations) * ((FOLDS - 1) / FOLDS)


def confidence(
    model: ClusterModel, points: np.ndarray, deviations: np.ndarray, nearest: np.ndarray
) -> np.ndarray:
    """Each rival's border is a plane, so the margin to it and that margin's noise are linear.

    Today's point and the next period's both miss the meter's true one, which doubles the variance.
    """
    centres, meters = model.centres, np.arange(len(points))
    squares = (centres**2).sum(axis=1) - 2 * (points @ centres.T)
    margins = squares - squares[meters, nearest, None]
    moves = 2 * (deviations.reshape(-1, points.shape[1]) @ centres.T).reshape(
        len(points), FOLDS, len(centres)
    )
    noise = noise_variance(moves - moves[meters, :, nearest][:, :, None])
    stays = _student_cdf(ratio(margins, np.sqrt(2 * noise), 1e6))
    stays[meters, nearest] = 1
    return stays.prod(axis=1).round(3)


def _student_cdf(t: np.ndarray) -> np.ndarray:
    """With four degrees of freedom: the noise is gauged from few folds, and habits do change."""
    u = t / np.sqrt(1 + t * t / 4)
    return 0.5 + 0.375 * u * (1 - u * u / 12)
