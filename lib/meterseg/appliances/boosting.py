"""Friedman's gradient boosting for several classes, with trees of depth three.

Wang and Liu's search fits hundreds of these on a few dozen rows. A general library spends nearly
all of that time setting each tree up.

Every tree is complete: node i has children 2i + 1 and 2i + 2, and a node that does not split
sends every row left.
"""

from functools import lru_cache

import numpy as np

from meterseg.compiled import kernel

ROUNDS = 100
_DEPTH = 3
LEAVES = 2**_DEPTH
FORKS = LEAVES - 1
_NO_SPLIT = 1e30

Trees = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""`start` (G), `feature` and `threshold` (rounds, G, FORKS), and `leaf` (rounds, G, LEAVES)."""


def boost(
    X: np.ndarray, y: np.ndarray, rate: float, tried: int, rounds: int = ROUNDS
) -> tuple[Trees, np.ndarray]:
    """The trees, and each feature's total gain. Each fork chooses among `tried` random features."""
    start = np.log(np.bincount(y) / len(y))
    offered = _offers(rounds, len(start), X.shape[1], tried)
    order = np.ascontiguousarray(X.argsort(axis=0, kind="stable").T)
    columns = np.ascontiguousarray(X.T, np.float64)
    feature, threshold, leaf, gains = _boost(columns, order, y, start, offered, rate)
    return (start, feature, threshold, leaf), gains


@lru_cache(maxsize=8)
def _offers(rounds: int, classes: int, features: int, tried: int) -> np.ndarray:
    """The same draws for every rate, so that a search compares rates and not luck."""
    draws = np.random.default_rng(0).random((rounds, classes, FORKS, features))
    return np.ascontiguousarray(draws.argsort(axis=-1)[..., :tried])


@kernel
def tree_scores(X: np.ndarray, trees: Trees) -> np.ndarray:
    start, feature, threshold, leaf = trees
    F = np.empty((len(X), len(start)))
    for row in range(len(X)):
        F[row] = start
        for step in range(len(leaf)):
            for g in range(len(start)):
                node = 0
                for _ in range(_DEPTH):
                    right = X[row, int(feature[step, g, node])] > threshold[step, g, node]
                    node = 2 * node + 1 + right
                F[row, g] += leaf[step, g, node - FORKS]
    return F


@kernel
def _boost(
    columns: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    start: np.ndarray,
    offered: np.ndarray,
    rate: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rounds, G, n = len(offered), len(start), len(y)
    feature, threshold = np.zeros((rounds, G, FORKS)), np.full((rounds, G, FORKS), _NO_SPLIT)
    leaf, gains = np.zeros((rounds, G, LEAVES)), np.zeros(len(columns))
    F, p, r = np.empty((G, n)), np.empty((G, n)), np.empty(n)
    for g in range(G):
        F[g] = start[g]
    for step in range(rounds):
        for row in range(n):
            top, total = F[:, row].max(), 0.0
            for g in range(G):
                p[g, row] = np.exp(F[g, row] - top)
                total += p[g, row]
            for g in range(G):
                p[g, row] /= total
        for g in range(G):
            for row in range(n):
                r[row] = (y[row] == g) - p[g, row]
            tree = feature[step, g], threshold[step, g]
            ends = _grow(columns, order, r, offered[step, g], tree, gains)
            values, curvature = leaf[step, g], np.zeros(LEAVES)
            for row in range(n):
                values[ends[row]] += r[row]
                curvature[ends[row]] += p[g, row] * (1 - p[g, row])
            for end in range(LEAVES):
                values[end] *= rate * (G - 1) / G / curvature[end] if curvature[end] > 1e-12 else 0
            for row in range(n):
                F[g, row] += values[ends[row]]
    return feature, threshold, leaf, gains


@kernel
def _grow(
    columns: np.ndarray,
    order: np.ndarray,
    r: np.ndarray,
    offered: np.ndarray,
    tree: tuple[np.ndarray, np.ndarray],
    gains: np.ndarray,
) -> np.ndarray:
    """Fit one tree to the residuals `r` by least squares. Returns each row's leaf."""
    feature, threshold = tree
    node_of, members = np.zeros(len(r), np.int8), np.empty(len(r) + 1, np.int64)
    for node in range(FORKS):
        best = 1e-12
        for column in offered[node]:
            values, size, total = columns[column], 0, 0.0
            for row in order[column]:
                members[size] = row
                size += node_of[row] == node
            for place in range(size):
                total += r[members[place]]
            left = 0.0
            for count in range(1, size):
                left += r[members[count - 1]]
                excess, weight = left * size - total * count, count * (size - count) * size
                if excess * excess > best * weight:
                    below, above = values[members[count - 1]], values[members[count]]
                    if below < above:
                        best = excess * excess / weight
                        feature[node], threshold[node] = column, (below + above) / 2
        values = columns[int(feature[node])]
        gains[int(feature[node])] += best
        for row in range(len(r)):
            child = 2 * node + 1 + (values[row] > threshold[node])
            node_of[row] = child if node_of[row] == node else node_of[row]
    return node_of - FORKS
