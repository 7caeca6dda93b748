"""Weighted sums in fixed point, which come out the same in any order and any blocks."""

import numpy as np

from meterseg.clustering.cloud import Cloud
from meterseg.compiled import kernel

# No term exceeds 2^30, so int64 holds the sums of eight billion points.
UNIT = 2.0**30


def weighted_sums(
    cloud: Cloud, weights: np.ndarray, squares: np.ndarray, inside: np.ndarray, reach: float
) -> np.ndarray:
    """(K, d + 2) sums over the points `inside`: of w x / reach, of w, and of w squares / reach^2.

    `weights` and `squares` are (K, padded size). `reach` bounds every coordinate, and every
    distance that has much weight.
    """
    sums = np.zeros((len(weights), cloud.points.shape[1] + 2), np.int64)
    _add_tiles(cloud.tiles, weights, squares, inside, np.float32(1 / reach), sums)
    return sums


@kernel
def _add_tiles(
    tiles: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    inside: np.ndarray,
    shrink: np.float32,
    sums: np.ndarray,
) -> None:
    width, d = tiles.shape[2], sums.shape[1] - 2
    scaled, zero, unit = np.empty(width, np.float32), np.float32(0), np.float32(UNIT)
    for t in range(len(tiles)):
        tile = slice(t * width, (t + 1) * width)
        counts = inside[tile]
        for k in range(len(weights)):
            own_weights, own_squares = weights[k, tile], squares[k, tile]
            total, loss = np.int64(0), np.int64(0)
            for i in range(width):  # chosen, not multiplied: an outlier may be infinitely far
                weight, square = own_weights[i] * unit, own_squares[i] * shrink
                weight, square = weight if counts[i] else zero, square if counts[i] else zero
                scaled[i] = weight * shrink
                total += np.int32(np.rint(weight))
                loss += np.int32(np.rint(weight * shrink * square))
            sums[k, d] += total
            sums[k, d + 1] += loss
            for j in range(d):
                high, low = np.int32(0), np.int32(0)  # twice as fast as one 64-bit total
                for i in range(width):
                    term = np.int32(np.rint(scaled[i] * tiles[t, j, i]))
                    high, low = np.int32(high + (term >> 16)), np.int32(low + (term & 0xFFFF))
                sums[k, j] += (np.int64(high) << 16) + low
