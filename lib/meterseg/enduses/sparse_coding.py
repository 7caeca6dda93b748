"""Lu et al.'s joint training of one sparse dictionary per end use, by multiplicative updates.

With q the sparsity penalty, L_i the Laplacian of end use i's graph and R = sum_i B_i W_i:

    J = |Y - R|^2 / 2 + sum_i [ |X_i - B_i A_i|^2 / 2 + beta (q(A_i) + q(W_i) + q(B_i))
                                + Tr(A_i L_i A_i') / 2 + mu |A_i - W_i|^2 / 2 ]

X (uses, hours, n) holds sub-metered columns and Y their sum. B is (uses, hours, atoms); A and W,
the activations found with and without sub-meters, are (uses, atoms, n).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FLOOR = 1e-9  # a zero would never recover, and denormal numbers are slow
_CONSISTENCY = 1.0  # mu
_TOLERANCE = 1e-4  # relative fall in J per iteration
_CHECK_EVERY = 10


@dataclass(frozen=True)
class Penalty:
    """beta x sum(values ** power)"""

    beta: np.ndarray  # (uses, 1, 1)
    power: float

    def cost(self, values: np.ndarray) -> float:
        return float(np.sum(self.beta * values**self.power, dtype=np.float64))

    def slope(self, values: np.ndarray) -> np.ndarray:
        return self.beta if self.power == 1 else self.beta * self.power / np.sqrt(values)


@dataclass(frozen=True)
class Coding:
    b: np.ndarray
    a: np.ndarray
    w: np.ndarray
    costs: list[float]  # J, every few iterations


def learn_dictionaries(
    x: np.ndarray,
    atoms: int,
    penalty: Penalty,
    graphs: list[csr_array] | None,
    max_iterations: int = 3000,
) -> Coding:
    """Without `graphs`, each dictionary is learned alone: J has no Y, W or L."""
    uses, hours, n = x.shape
    random = np.random.default_rng(0)
    scale = np.sqrt(x.mean(axis=(1, 2), keepdims=True) / atoms) + FLOOR
    b = (scale * random.uniform(0.1, 1.9, (uses, hours, atoms))).astype(x.dtype)
    a = (scale * random.uniform(0.1, 1.9, (uses, atoms, n))).astype(x.dtype)
    w, y = a.copy(), x.sum(axis=0)
    degrees = np.array([[graph.sum(axis=0)] for graph in graphs or []], x.dtype)
    costs: list[float] = []
    for iteration in range(max_iterations):
        if iteration % _CHECK_EVERY == 0:
            costs.append(_cost(x, b, a, w, penalty, graphs))
            if len(costs) > 1 and costs[-2] - costs[-1] < _CHECK_EVERY * _TOLERANCE * costs[-1]:
                break
        if graphs is not None:
            whole = np.concatenate(b, axis=1)
            fitted = ((whole.T @ whole) @ np.concatenate(w)).reshape(w.shape)
            _update(w, _t(b) @ y + _CONSISTENCY * a, fitted + _CONSISTENCY * w, penalty)
        up, down = x @ _t(a), b @ (a @ _t(a))
        if graphs is not None:
            up, down = up + y @ _t(w), down + whole @ (np.concatenate(w) @ _t(w))
        _update(b, up, down, penalty)
        up, down = _t(b) @ x, (_t(b) @ b) @ a
        if graphs is not None:
            up += linked(a, graphs) + _CONSISTENCY * w
            down += (degrees + _CONSISTENCY) * a
        _update(a, up, down, penalty)
    return Coding(b, a, w, costs)


def linked(a: np.ndarray, graphs: list[csr_array]) -> np.ndarray:
    """A_i G_i for each end use."""
    return np.stack([(graph @ own.T).T for own, graph in zip(a, graphs, strict=True)])


def _update(values: np.ndarray, up: np.ndarray, down: np.ndarray, penalty: Penalty) -> None:
    values *= up / (down + penalty.slope(values) + 1e-12)
    np.maximum(values, FLOOR, out=values)


def _cost(
    x: np.ndarray,
    b: np.ndarray,
    a: np.ndarray,
    w: np.ndarray,
    penalty: Penalty,
    graphs: list[csr_array] | None,
) -> float:
    def half_square(values: np.ndarray) -> float:
        return float(np.sum(values**2, dtype=np.float64)) / 2

    cost = half_square(x - b @ a) + penalty.cost(a) + penalty.cost(b)
    if graphs is None:
        return cost
    degrees = np.array([[graph.sum(axis=0)] for graph in graphs])
    cost += float(np.sum(a * (degrees * a - linked(a, graphs)))) / 2
    cost += half_square(
        x.sum(axis=0) - np.concatenate(b, axis=1) @ np.concatenate(w)
    ) + penalty.cost(w)
    return cost + _CONSISTENCY * half_square(a - w)


def _t(stack: np.ndarray) -> np.ndarray:
    return stack.swapaxes(-1, -2)
