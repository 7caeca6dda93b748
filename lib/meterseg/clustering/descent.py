"""K-means from given centres to a local optimum, in memory."""

import numpy as np

from meterseg.clustering.cloud import Cloud, column_minima, fill_cheapest, fill_squares
from meterseg.compiled import simd_kernel


def descend(
    cloud: Cloud, centres: np.ndarray, passes: int = 300, least_members: int = 0
) -> tuple[np.ndarray, float]:
    """Better centres and their cost, after one Lloyd step and up to `passes` of Hartigan's.

    Hartigan's rule moves a point if the SSE falls once both means have followed it. That takes in
    every move of Lloyd's, escapes many of its optima, and fills empty clusters. The cost is the
    SSE, counted once more for each cluster under `least_members`, so that searches avoid those.
    """
    k, d = centres.shape
    n = len(cloud)
    means = cloud.pad(centres)
    sums, counts, stale = np.zeros((k, d)), np.zeros(k), np.zeros(k, bool)
    stay, join = np.ones(k, np.float32), np.zeros(k, np.float32)
    squares = cloud.padded_squares(centres)
    targets, least = column_minima(squares)
    labels = np.full(cloud.padded_size, -1, np.int32)
    for _ in range(passes + 1):
        if not _move_points(cloud.points, labels, targets, sums, counts, means, stay, join, stale):
            break
        fill_squares(cloud.tiles, means, stale, squares)
        fill_cheapest(squares, labels, stay, join, targets, least)
    sse = float(squares.min(axis=0)[:n].sum(dtype=np.float64))
    return means[:, :d].astype(np.float64), sse * (1 + int((counts < least_members).sum()))


@simd_kernel
def _move_points(
    points: np.ndarray,
    labels: np.ndarray,
    targets: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    means: np.ndarray,
    stay: np.ndarray,
    join: np.ndarray,
    stale: np.ndarray,
) -> int:
    """Move each point to its target if that still pays, or if it has no cluster (-1) yet."""
    n, d = points.shape
    moved = 0
    for k in range(len(stale)):
        stale[k] = False
    for i in range(n):
        old, new = labels[i], targets[i]
        if old == new:
            continue
        if old >= 0:
            if counts[old] < 2:
                continue
            # The gap from a mean is (count * x - sum) / count, so no mean has to be kept fresh.
            size, other, saved, added = counts[old], counts[new], 0.0, 0.0
            for j in range(d):
                here, there = (
                    size * points[i, j] - sums[old, j],
                    other * points[i, j] - sums[new, j],
                )
                saved += here * here
                added += there * there
            if added * size * (size - 1) >= saved * (other * (other + 1) if other else 1.0):
                continue
            for j in range(d):
                sums[old, j] -= points[i, j]
            counts[old] -= 1
            stale[old] = True
        for j in range(d):
            sums[new, j] += points[i, j]
        counts[new] += 1
        stale[new] = True
        labels[i] = new
        moved += 1
    for k in range(len(stale)):
        size = counts[k]
        stay[k], join[k] = size / (size - 1) if size > 1 else 0.0, size / (size + 1)
        if stale[k]:
            for j in range(d):
                means[k, j] = sums[k, j] / size
    return moved
