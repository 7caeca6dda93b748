"""Wang and Liu's first three steps: scaling, principal components, and each type's modes."""

from dataclasses import dataclass

import numpy as np

from meterseg.appliances.circuits import Labelled
from meterseg.clustering.cloud import Cloud, distinct_rows
from meterseg.clustering.descent import descend
from meterseg.clustering.indices import silhouette
from meterseg.clustering.starts import kmeans_plus_plus
from meterseg.compiled import kernel

_KEPT_VARIANCE = 0.9
_MOST_MODES = 10
_RESTARTS = 5
_SILHOUETTE_DAYS = 1_000


@dataclass(frozen=True)
class Mode:
    kind: int  # an index into the types
    days: int
    watts: np.ndarray  # the mean of its days


def principal_axes(watts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean day, and axes (components, slots) that also scale each slot to its range."""
    mean, span = watts.mean(axis=0, dtype=np.float64), np.ptp(watts, axis=0)
    scale = 1 / np.where(span > 0, span, np.inf)
    scaled = (watts - mean) * scale
    variances, vectors = np.linalg.eigh(scaled.T @ scaled)
    explained = variances[::-1].clip(min=0).cumsum()
    count = np.searchsorted(explained, _KEPT_VARIANCE * explained[-1]) + 1
    return mean, np.ascontiguousarray(vectors.T[::-1][:count] * scale)


@kernel
def project(watts: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """A matrix product whose rows do not depend on how many there are."""
    points, by_slot = np.zeros((len(watts), len(axes))), axes.T.copy()
    for day in range(len(watts)):
        for slot in range(len(mean)):
            value = watts[day, slot] - mean[slot]
            for axis in range(len(axes)):
                points[day, axis] += value * by_slot[slot, axis]
    return points


def find_modes(labelled: Labelled, rng: np.random.Generator) -> list[Mode]:
    """By type, and the commonest first."""
    points = project(labelled.watts, *principal_axes(labelled.watts))
    modes = []
    for kind in range(len(labelled.types)):
        rows = rng.permutation(np.flatnonzero(labelled.day_type == kind))
        labels = _best_partition(points[rows], rng)
        members = sorted((rows[labels == label] for label in np.unique(labels)), key=len)
        modes += [Mode(kind, len(own), labelled.watts[own].mean(axis=0)) for own in members[::-1]]
    return modes


def _best_partition(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    cloud = Cloud((points - points.mean(axis=0)) / (np.ptp(points, axis=0).max() or 1))
    sample = cloud.head(_SILHOUETTE_DAYS)
    most = min(len(sample) - 1, len(distinct_rows(sample.points, _MOST_MODES)))
    if most < 2:
        return np.zeros(len(points), int)
    distances = sample.distances()

    def k_means(k: int) -> np.ndarray:
        ends = (descend(sample, start) for start in kmeans_plus_plus(sample, k, _RESTARTS, rng))
        return min(ends, key=lambda end: end[1])[0]

    def width(centres: np.ndarray) -> float:
        return silhouette(distances, sample.nearest(centres)[0]) or 0

    return cloud.nearest(max(map(k_means, range(2, most + 1)), key=width))[0]
