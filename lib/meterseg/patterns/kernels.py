"""Whole fits and their measures, each in one compiled call.

A customer has so few days that the loops of `clustering`, which return to Python at every step,
would spend nearly all their time there. `points` is float32 (n, d) and `columns` its transpose.
"""

import numpy as np

from meterseg.compiled import simd_kernel

_KMEANS_STEPS = 10
_FUZZY_STEPS = 150
_TOLERANCE = 1e-4  # of the loss, as far as the centres' shifts show


@simd_kernel
def squares_to(columns: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared distances (centres, n)."""
    squares = np.zeros((len(centres), columns.shape[1]), np.float32)
    for k in range(len(centres)):
        for j in range(0, len(columns), 4):  # a day has 24, 48 or 96 slots
            c0, c1, c2, c3 = centres[k, j], centres[k, j + 1], centres[k, j + 2], centres[k, j + 3]
            for i in range(columns.shape[1]):
                a, b = columns[j, i] - c0, columns[j + 1, i] - c1
                c, d = columns[j + 2, i] - c2, columns[j + 3, i] - c3
                squares[k, i] += (a * a + b * b) + (c * c + d * d)
    return squares


@simd_kernel
def nearest(columns: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, float]:
    """Each point's nearest centre, and the mean distance from it."""
    squares = squares_to(columns, centres)
    labels, least = np.zeros(columns.shape[1], np.int32), squares[0]
    for k in range(1, len(centres)):
        for i in range(len(labels)):
            square, best, lowest = squares[k, i], labels[i], least[i]
            labels[i] = np.int32(k) if square < lowest else best
            least[i] = square if square < lowest else lowest
    total = 0.0
    for square in least:
        total += np.sqrt(square)
    return labels, total / len(labels)


@simd_kernel
def kmeans(points: np.ndarray, columns: np.ndarray, labels: np.ndarray, c: int) -> np.ndarray:
    """Centres after Lloyd's steps from `labels`. One that loses all its points stays put."""
    n, d = points.shape
    centres, sums, sizes = np.zeros((c, d), np.float32), np.zeros((c, d)), np.zeros(c)
    own = np.full(n, -1, np.int32)
    for _ in range(_KMEANS_STEPS):
        moved = False
        for i in range(n):
            old, new = own[i], labels[i]
            if old != new:
                own[i], moved = new, True
                for k, sign in ((old, -1.0), (new, 1.0)):
                    if k >= 0:
                        sizes[k] += sign
                        for j in range(d):
                            sums[k, j] += sign * points[i, j]
        if not moved:
            break
        for k in range(c):
            for j in range(d if sizes[k] else 0):
                centres[k, j] = sums[k, j] / sizes[k]
        labels = nearest(columns, centres)[0]
    return centres


@simd_kernel
def fuzzy_cmeans(
    columns: np.ndarray, start: np.ndarray, m: float, least_crispness: float
) -> tuple[np.ndarray, bool]:
    """The centres, and whether the memberships stayed that crisp. It gives up when they don't.

    Crispness is the partition coefficient, rescaled to run from 0 (uniform) to 1 (hard).
    """
    centres, c, (d, n) = start.copy(), len(start), columns.shape
    weights, shares = np.empty((c, n), np.float32), np.empty(c)
    power = 1 / (m - 1)
    for _ in range(_FUZZY_STEPS):
        squares = squares_to(columns, centres)
        loss, coefficient, shift = 0.0, 0.0, 0.0
        for i in range(n):
            least, total = np.inf, 0.0
            for k in range(c):
                least = min(least, squares[k, i])
            for k in range(c):
                weights[k, i] = ratio = (least + 1e-30) / (squares[k, i] + 1e-30)
                shares[k] = ratio ** int(power) if power == int(power) else ratio**power
                total += shares[k]
            # u^m = u * ratio / total^(m-1): one power for each point, not c.
            factor = total ** (1 - m)
            for k in range(c):
                u = shares[k] / total
                weights[k, i] *= u * factor if u > 1e-15 else 0.0  # denormal numbers are slow
                loss += weights[k, i] * squares[k, i]
                coefficient += u * u / n
        if (c * coefficient - 1) / (c - 1) < least_crispness:
            return centres, False
        for k in range(c):
            weight = np.float32(0)
            for i in range(n):
                weight += weights[k, i]
            for j in range(d if weight else 0):
                moment = np.float32(0)
                for i in range(n):
                    moment += weights[k, i] * columns[j, i]
                shift += weight * (moment / weight - centres[k, j]) ** 2
                centres[k, j] = moment / weight
        if shift <= _TOLERANCE * loss:
            break
    return centres, True


@simd_kernel
def silhouette(distances: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> float:
    """The mean silhouette. A point alone in its cluster scores zero."""
    n, c = len(labels), len(sizes)
    sums = np.zeros((c, n), np.float32)
    for other in range(n):
        k = labels[other]
        for i in range(n):
            sums[k, i] += distances[other, i]
    total = 0.0
    for i in range(n):
        own, between = labels[i], 1e30
        for k in range(c):
            if k != own and sizes[k]:
                between = min(between, sums[k, i] / sizes[k])
        if 1 < sizes[own] < n:
            within = sums[own, i] / (sizes[own] - 1)
            total += (between - within) / max(between, within, 1e-30)
    return total / n


@simd_kernel
def centre_gaps(centres: np.ndarray) -> tuple[np.ndarray, float]:
    """Each centre's distance to the next one, and the mean distance between two centres."""
    c, d = centres.shape
    least, total = np.full(c, np.inf), 0.0
    for k in range(c):
        for other in range(k):
            square = 0.0
            for j in range(d):
                square += (centres[k, j] - centres[other, j]) ** 2
            gap = np.sqrt(square)
            least[k], least[other], total = min(least[k], gap), min(least[other], gap), total + gap
    return least, total / (c * (c - 1) / 2)
