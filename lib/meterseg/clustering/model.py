"""A fitted clustering, and the additive statistics from which the next one follows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from meterseg.clustering.cloud import Cloud, column_minima
from meterseg.clustering.sums import UNIT, weighted_sums
from meterseg.compiled import kernel

# Columns of the statistics after the d coordinate sums.
_WEIGHT, _LOSS, _MEMBERS = -3, -2, -1
_CHUNK_POINTS = 11_200


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """`centres` is (K, d). A point beyond `outlier_distance` from all of them is an outlier."""

    method: Literal["kmeans", "fcm"]
    centres: np.ndarray
    fuzziness: float | None = None
    outlier_distance: float = math.inf

    def assign(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest centre (int32) and its distance from it (float64)."""
        labels, squares = zip(*(c.nearest(self.centres) for c in chunks(points)), strict=True)
        return np.concatenate(labels), np.sqrt(np.concatenate(squares), dtype=np.float64)

    def memberships(self, points: np.ndarray) -> np.ndarray:
        """(n, K) rows that sum to one. Under K-means they hold a single one."""
        parts = []
        for cloud in chunks(points):
            squares = cloud.padded_squares(self.centres)
            shares, _ = self._shares(squares, *column_minima(squares))
            parts.append(shares[:, : len(cloud)].T)
        return np.ascontiguousarray(np.concatenate(parts))

    def statistics(self, points: np.ndarray | Cloud) -> np.ndarray:
        """(K, d + 3) fixed-point sums over the inliers: coordinates, weight, loss and members."""
        if not isinstance(points, Cloud):
            return np.sum([self.statistics(cloud) for cloud in chunks(points)], axis=0)
        cloud = points
        squares = cloud.padded_squares(self.centres)
        labels, least = column_minima(squares)
        radius, reach = self._bounds()
        inside = np.sqrt(least, dtype=np.float64) <= radius
        inside[len(cloud) :] = False
        _, weights = self._shares(squares, labels, least)
        members = np.bincount(labels[inside], minlength=len(self.centres))
        return np.column_stack([weighted_sums(cloud, weights, squares, inside, reach), members])

    def updated(self, statistics: np.ndarray) -> "ClusterModel":
        """The model one step on. A centre that drew no weight stays where it is."""
        weight = statistics[:, _WEIGHT, None]
        means = statistics[:, :_WEIGHT] / np.maximum(weight, 1) * self._bounds()[1]
        return replace(self, centres=np.where(weight > 0, means, self.centres))

    def losses(self, statistics: np.ndarray) -> np.ndarray:
        """Each cluster's part of the SSE, or of fuzzy C-means' J, from this model's statistics."""
        return statistics[:, _LOSS] * (self._bounds()[1] ** 2 / UNIT)

    @staticmethod
    def members(statistics: np.ndarray) -> np.ndarray:
        return statistics[:, _MEMBERS]

    def to_json(self) -> dict[str, Any]:
        limited = math.isfinite(self.outlier_distance)
        return {
            "method": self.method,
            "centres": self.centres.tolist(),
            "fuzziness": self.fuzziness,
            "outlier_distance": float(self.outlier_distance) if limited else None,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ClusterModel":
        limit = stored["outlier_distance"]
        centres = np.array(stored["centres"], np.float64)
        return cls(
            stored["method"], centres, stored["fuzziness"], math.inf if limit is None else limit
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClusterModel) and self.to_json() == other.to_json()

    def _bounds(self) -> tuple[float, float]:
        """The radius within which points count, and a power of two above their coordinates.

        Fixed point needs a bound even where nothing is an outlier. That one is far beyond any
        unit-norm or z-scored feature.
        """
        largest = float(np.abs(self.centres).max())
        radius = min(self.outlier_distance, 500 * max(largest, 1.0))
        return radius, 2.0 ** max(math.frexp(largest + radius)[1], -20)

    def _shares(
        self, squares: np.ndarray, labels: np.ndarray, least: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Memberships u and weights u^m, both (K, padded size)."""
        if self.fuzziness is None:
            chosen = (labels == np.arange(len(squares), dtype=np.int32)[:, None]).astype(np.float32)
            return chosen, chosen
        # Ratios to the nearest centre are at most one, so no power of them overflows. Their
        # floor keeps the powers clear of denormal numbers, which are slow.
        power = 1 / (self.fuzziness - 1)
        ratios = _ratios(squares, least, np.float32(1e-12 ** (1 / max(power, 1))))
        shares = _power(ratios, power)
        total = shares.sum(axis=0)
        # u^m = u * u^(m-1), and u^(m-1) = ratio / total^(m-1): one power per point, not K.
        _normalise(shares, ratios, total, _power(total, 1 - self.fuzziness))
        return shares, ratios


def chunks(points: np.ndarray) -> Iterator[Cloud]:
    """At least one cloud, each small enough for its work arrays to stay in cache."""
    for start in range(0, max(len(points), 1), _CHUNK_POINTS):
        yield Cloud(points[start : start + _CHUNK_POINTS])


def _power(values: np.ndarray, exponent: float) -> np.ndarray:
    """numpy's own float32 power uses no vector instructions on most processors."""
    if exponent in (-1, 1, 2):
        return values ** int(exponent)
    powers = np.log(values)
    powers *= np.float32(exponent)
    return np.exp(powers, out=powers)


@kernel
def _ratios(squares: np.ndarray, least: np.ndarray, floor: np.float32) -> np.ndarray:
    ratios, tiny, huge = np.empty_like(squares), np.float32(1e-30), np.float32(1e30)
    for k in range(len(squares)):
        for i in range(len(least)):
            ratio = ((least[i] if least[i] < huge else huge) + tiny) / (squares[k, i] + tiny)
            ratios[k, i] = ratio if ratio > floor else floor
    return ratios


@kernel
def _normalise(
    shares: np.ndarray, ratios: np.ndarray, total: np.ndarray, factor: np.ndarray
) -> None:
    """Turn `shares` into memberships and `ratios` into weights."""
    for k in range(len(shares)):
        for i in range(len(total)):
            shares[k, i] /= total[i]
            ratios[k, i] *= shares[k, i] * factor[i]
