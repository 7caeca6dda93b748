"""A small rectifier network that shares a total out, fitted to the absolute error of the parts."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

_HIDDEN = (40, 24)
_BATCH = 512
_RATE = 4e-3
_DECAY = 0.1


@dataclass(frozen=True)
class Network:
    weights: list[np.ndarray]  # per layer: (outputs, inputs)
    biases: list[np.ndarray]  # per layer: (outputs, 1)

    def activations(self, x: np.ndarray) -> list[np.ndarray]:
        """For x (..., inputs, n): the input of each layer, then the shares (..., outputs, n)."""
        layers = [x]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            z = weight @ layers[-1]
            z += bias
            layers.append(z if weight is self.weights[-1] else np.maximum(z, 0, out=z))
        z -= z.max(axis=-2, keepdims=True)
        np.exp(z.clip(min=-30, out=z), out=z)
        z /= z.sum(axis=-2, keepdims=True)
        return layers


def fit_network(
    x: np.ndarray, shares: np.ndarray, total: np.ndarray, noise: np.ndarray, steps: int
) -> Network:
    """AdamW on x (n, inputs), true shares (n, outputs) and their totals (n).

    Each input is blurred by its `noise`, in deviations, so that it can't serve to recognise a home.
    """
    random = np.random.default_rng(0)
    centre, spread = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
    # An input that never varied here must have no say when it varies later.
    gain = np.where(spread > 1e-4, 1 / spread.clip(min=1e-4), 0).astype(np.float32)
    centre = centre.astype(np.float32)
    sizes = list(pairwise([x.shape[1], *_HIDDEN, shares.shape[1]]))
    network = Network(
        [random.normal(0, inputs**-0.5, (out, inputs)).astype(np.float32) for inputs, out in sizes],
        [np.zeros((out, 1), np.float32) for _, out in sizes],
    )
    network.biases[-1][:, 0] = np.log(shares.mean(axis=0) + 1e-3)
    values = network.weights + network.biases
    moments = [np.zeros((2, *value.shape), np.float32) for value in values]
    blur = random.standard_normal((16 * _BATCH, x.shape[1]), np.float32) * noise
    total = total / total.mean()
    for step in range(steps):
        rows, first = random.integers(len(x), size=_BATCH), random.integers(15 * _BATCH)
        batch = (x[rows] - centre) * gain + blur[first : first + _BATCH]
        progress = step / steps
        slopes = gradients(network, batch.T, shares[rows].T, total[rows], progress < 0.4)
        rate = _RATE * min(50 * progress + 0.01, 1 - progress)
        for value, slope, (mean, square) in zip(values, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            value -= rate * (mean / np.sqrt(square + 1e-14) + _DECAY * value)
    network.weights[0] *= gain
    network.biases[0] -= network.weights[0] @ centre[:, None]
    return network


def gradients(
    network: Network, x: np.ndarray, shares: np.ndarray, total: np.ndarray, warming: bool
) -> list[np.ndarray]:
    """Of the mean of total x sum|estimate - shares|, for each weight and then each bias.

    While `warming` it is of the cross-entropy, under which a rare end use is not given up early.
    """
    *layers, estimate = network.activations(x)
    if warming:
        slope = estimate - shares
    else:
        sign = np.sign(estimate - shares)
        slope = estimate * (sign - (sign * estimate).sum(axis=0))
    slope *= total / len(total)
    of_weights, of_biases = [], []
    for weight, below in zip(network.weights[::-1], layers[::-1], strict=True):
        of_weights.append(slope @ below.T)
        of_biases.append(slope.sum(axis=1, keepdims=True))
        if below is not x:
            slope = (weight.T @ slope) * (below > 0)
    return of_weights[::-1] + of_biases[::-1]
