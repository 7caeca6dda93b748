"""The autoencoder's layers, written once for numpy and for JAX.

Two Inception blocks with pooling lead to the code, and a mirror of them leads back. Beside them
runs a linear path that starts as PCA, so the convolutions need only learn what PCA leaves over.

Every product has a leading axis of windows. numpy then multiplies each window by itself, and its
code is the same to the last bit in any block.
"""

from typing import Any

import numpy as np

from meterseg.autoencoder.windows import CHANNELS, Windows

Array = Any  # of numpy or of JAX
Weights = dict[str, Array]

_WIDTHS = (1, 3, 7)
_POOL = 2


def first_weights(components: np.ndarray, filters: int, rng: np.random.Generator) -> Weights:
    """`components` (days x CHANNELS, code size) start the linear path."""
    inputs, size = components.shape
    days, depth = inputs // CHANNELS, len(_WIDTHS) * filters
    bottom = -(-days // _POOL**2) * depth

    def normal(rows: int, columns: int, gain: float) -> np.ndarray:
        return rng.normal(0, gain / rows**0.5, (rows, columns))

    weights = {
        "encoder.linear": components,
        "encoder.dense": normal(bottom, size, 0.05),
        "decoder.linear": components.T,
        "decoder.dense": normal(size, bottom, 0.4),
        "decoder.dense.bias": np.zeros(bottom),
        "decoder.coarse.up": normal(depth, _POOL * depth, 1),
        "decoder.fine.up": normal(depth, _POOL * filters, 1),
        "decoder.fine.up.bias": np.zeros((days, filters)),
        "decoder.out": normal(depth, CHANNELS, 0.05),
    }
    for block, channels in (
        ("encoder.fine", CHANNELS + 1),
        ("encoder.coarse", depth),
        ("decoder.coarse", depth),
        ("decoder.fine", filters + CHANNELS),
    ):
        weights |= {f"{block}.{w}": normal(w * channels, filters, 1.4) for w in _WIDTHS}
        weights[f"{block}.bias"] = np.zeros(depth)
    return {name: np.ascontiguousarray(array, np.float32) for name, array in weights.items()}


def encode(xp: Any, weights: Weights, values: Array, known: Array) -> Array:
    """Codes (n, 1, size) of windows (n, days, CHANNELS)."""
    n, days, _ = values.shape
    hidden = _inception(xp, weights, "encoder.fine", xp.concatenate([values, 1 - known], axis=2))
    hidden = xp.pad(hidden, ((0, 0), (0, -days % _POOL**2), (0, 0)))
    hidden = _pool(_inception(xp, weights, "encoder.coarse", _pool(hidden)))
    linear = values.reshape(n, 1, -1) @ weights["encoder.linear"]
    return linear + hidden.reshape(n, 1, -1) @ weights["encoder.dense"]


def decode(xp: Any, weights: Weights, codes: Array) -> Array:
    """Windows (n, days, CHANNELS)."""
    n, depth = len(codes), len(weights["decoder.out"])
    days, filters = weights["decoder.fine.up.bias"].shape
    linear = (codes @ weights["decoder.linear"]).reshape(n, days, CHANNELS)
    hidden = _activate(xp, codes @ weights["decoder.dense"] + weights["decoder.dense.bias"])
    # A deconvolution whose stride is its width: each step becomes _POOL steps.
    hidden = (hidden.reshape(n, -1, depth) @ weights["decoder.coarse.up"]).reshape(n, -1, depth)
    hidden = _inception(xp, weights, "decoder.coarse", hidden)
    hidden = (hidden @ weights["decoder.fine.up"]).reshape(n, -1, filters)[:, :days]
    hidden = xp.concatenate([hidden + weights["decoder.fine.up.bias"], linear], axis=2)
    return linear + _inception(xp, weights, "decoder.fine", hidden) @ weights["decoder.out"]


def reconstruction_error(weights: Weights, windows: Windows) -> float:
    parts = (encode(np, weights, part.values, part.known) for part in windows.chunks())
    return windows.error(np.concatenate([decode(np, weights, codes) for codes in parts]))


def _inception(xp: Any, weights: Weights, block: str, inputs: Array) -> Array:
    """Convolutions of each width along the days, side by side, as one product."""
    _, steps, channels = inputs.shape
    widest = max(_WIDTHS)
    padded = xp.pad(inputs, ((0, 0), (widest // 2, widest // 2), (0, 0)))
    patches = xp.concatenate([padded[:, start : start + steps] for start in range(widest)], axis=2)
    kernels = [
        xp.pad(weights[f"{block}.{width}"], (((widest - width) // 2 * channels,) * 2, (0, 0)))
        for width in _WIDTHS
    ]
    return _activate(xp, patches @ xp.concatenate(kernels, axis=1) + weights[f"{block}.bias"])


def _activate(xp: Any, inputs: Array) -> Array:
    """The input times an algebraic sigmoid of it, which needs no exponential."""
    return inputs * (0.5 + 0.5 * inputs / xp.sqrt(1 + inputs * inputs))


def _pool(inputs: Array) -> Array:
    return sum(inputs[:, start::_POOL] for start in range(_POOL)) / _POOL
