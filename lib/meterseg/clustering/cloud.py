"""Points laid out for vector instructions, and the distances taken over them.

The loops run across points, never across a point's features. So each point gets the same
operations in the same order, whatever block it is in, and its results agree to the last bit.
"""

import numpy as np

from meterseg.compiled import kernel

_TILE_POINTS = 1120  # long loops, a tile in the second-level cache, and rows that do not alias
_LANES = 32
_UNROLL = 4


class Cloud:
    """`points` (n, d) as float32, with a copy in zero-padded tiles (tile, feature, point)."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = np.ascontiguousarray(points, np.float32).view()
        self.points.flags.writeable = False  # numba compiles once for each kind of array
        n, d = self.points.shape
        count = max(1, -(-n // _TILE_POINTS))
        width = _round_up(max(1, -(-n // count)), _LANES)
        self.tiles = np.zeros((count, _round_up(d, _UNROLL), width), np.float32)
        _fill_tiles(self.points, self.tiles)
        self.padded_size = count * width

    def __len__(self) -> int:
        return len(self.points)

    def head(self, size: int) -> "Cloud":
        return self if size >= len(self) else Cloud(self.points[:size])

    def pad(self, centres: np.ndarray) -> np.ndarray:
        """A float32 copy of `centres` with as many columns as the tiles have features."""
        if centres.shape[1] != self.points.shape[1]:
            raise ValueError(
                f"Expected points with {centres.shape[1]} features, got {self.points.shape[1]}."
            )
        padded = np.zeros((len(centres), self.tiles.shape[1]), np.float32)
        padded[:, : centres.shape[1]] = centres
        return padded

    def padded_squares(self, centres: np.ndarray) -> np.ndarray:
        """Squared distances (K, padded_size). Columns from n on belong to no point."""
        squares = np.empty((len(centres), self.padded_size), np.float32)
        fill_squares(self.tiles, self.pad(centres), np.ones(len(centres), bool), squares)
        return squares

    def squares(self, centres: np.ndarray) -> np.ndarray:
        """Squared distances (K, n)."""
        return self.padded_squares(centres)[:, : len(self)]

    def distances(self) -> np.ndarray:
        """(n, n) distances between the points themselves."""
        return np.sqrt(self.squares(self.points))

    def nearest(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest centre, and its squared distance from it."""
        labels, least = column_minima(self.padded_squares(centres))
        return labels[: len(self)], least[: len(self)]

    def sse(self, centres: np.ndarray) -> float:
        return float(self.squares(centres).min(axis=0).sum(dtype=np.float64))


def distinct_rows(points: np.ndarray, enough: int) -> list[int]:
    """The first row of each different point, up to `enough` of them."""
    firsts: dict[bytes, int] = {}
    for row, point in enumerate(points):
        firsts.setdefault((point + 0.0).tobytes(), row)  # the sum turns -0 into 0
        if len(firsts) == enough:
            break
    return list(firsts.values())


def column_minima(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`argmin` and `min` down the columns."""
    k, size = squares.shape
    labels, least = np.empty(size, np.int32), np.empty(size, np.float32)
    ones = np.ones(k, np.float32)
    fill_cheapest(squares, np.zeros(size, np.int32), ones, ones, labels, least)
    return labels, least


def squares_between(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Squared distances (..., K, L) between small sets (..., K, d) and (..., L, d)."""
    gaps = left[..., :, None, :] - right[..., None, :, :]
    return np.einsum("...d,...d->...", gaps, gaps)


def _round_up(size: int, step: int) -> int:
    return -(-size // step) * step


@kernel
def _fill_tiles(points: np.ndarray, tiles: np.ndarray) -> None:
    width = tiles.shape[2]
    for row in range(points.shape[0]):
        tile, place = row // width, row % width
        for j in range(points.shape[1]):
            tiles[tile, j, place] = points[row, j]


@kernel
def fill_squares(
    tiles: np.ndarray, centres: np.ndarray, stale: np.ndarray, squares: np.ndarray
) -> None:
    """Rewrite the rows of `squares` whose centres are `stale`."""
    count, features, width = tiles.shape
    for t in range(count):
        for k in range(len(centres)):
            if not stale[k]:
                continue
            out = squares[k, t * width : (t + 1) * width]
            for i in range(width):
                out[i] = 0
            for group in range(features // 4):
                j = 4 * group
                c0, c1 = centres[k, j], centres[k, j + 1]
                c2, c3 = centres[k, j + 2], centres[k, j + 3]
                for i in range(width):
                    a, b = tiles[t, j, i] - c0, tiles[t, j + 1, i] - c1
                    c, d = tiles[t, j + 2, i] - c2, tiles[t, j + 3, i] - c3
                    out[i] += (a * a + b * b) + (c * c + d * d)


@kernel
def fill_cheapest(
    squares: np.ndarray,
    own: np.ndarray,
    stay: np.ndarray,
    join: np.ndarray,
    labels: np.ndarray,
    least: np.ndarray,
) -> None:
    """Column minima, with row k scaled by `stay[k]` for its `own` points and else by `join[k]`."""
    for i in range(len(labels)):
        labels[i], least[i] = 0, np.inf
    for k in range(len(squares)):
        staying, joining, label = stay[k], join[k], np.int32(k)
        for i in range(len(labels)):
            cost = squares[k, i] * (staying if own[i] == label else joining)
            best, lowest = labels[i], least[i]
            labels[i] = label if cost < lowest else best
            least[i] = cost if cost < lowest else lowest
