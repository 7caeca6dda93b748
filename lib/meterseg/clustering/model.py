"""A fitted clustering, and the additive statistics from which the next one follows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from meterseg.clustering.cloud import Cloud, column_minima

# Columns of the statistics after the d coordinate sums.
_WEIGHT, _LOSS, _MEMBERS = -3, -2, -1
# No term exceeds 2^30, so int64 holds the sums of eight billion points.
_UNIT = 2.0**30
_CHUNK_POINTS = 6144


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
        if not inside.all():  # assigned, not multiplied: an outlier's distance may be infinite
            weights[:, ~inside] = squares[:, ~inside] = 0
        weights *= np.float32(_UNIT)
        return np.column_stack(
            [
                cloud.integer_sums(weights * np.float32(1 / reach)),
                _rounded_sum(weights),
                _rounded_sum(weights * (squares * np.float32(reach**-2))),
                np.bincount(labels[inside], minlength=len(self.centres)),
            ]
        )

    def updated(self, statistics: np.ndarray) -> "ClusterModel":
        """The model one step on. A centre that drew no weight stays where it is."""
        weight = statistics[:, _WEIGHT, None]
        means = statistics[:, :_WEIGHT] / np.maximum(weight, 1) * self._bounds()[1]
        return replace(self, centres=np.where(weight > 0, means, self.centres))

    def losses(self, statistics: np.ndarray) -> np.ndarray:
        """Each cluster's part of the SSE, or of fuzzy C-means' J, from this model's statistics."""
        return statistics[:, _LOSS] * (self._bounds()[1] ** 2 / _UNIT)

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
        tiny, power = np.float32(1e-30), 1 / (self.fuzziness - 1)
        ratios = (np.minimum(least, 1 / tiny) + tiny) / (squares + tiny)
        np.maximum(ratios, np.float32(1e-12 ** (1 / max(power, 1))), out=ratios)
        shares = np.exp(np.log(ratios) * np.float32(power))
        total = shares.sum(axis=0)
        shares /= total
        # u^m = u * u^(m-1), and u^(m-1) = ratio / total^(m-1): one power per point, not K.
        ratios *= shares
        ratios *= np.exp(np.log(total) * np.float32(1 - self.fuzziness))
        return shares, ratios


def chunks(points: np.ndarray) -> Iterator[Cloud]:
    """At least one cloud, each small enough for its work arrays to stay in cache."""
    for start in range(0, max(len(points), 1), _CHUNK_POINTS):
        yield Cloud(points[start : start + _CHUNK_POINTS])


def _rounded_sum(terms: np.ndarray) -> np.ndarray:
    return np.rint(terms).sum(axis=1, dtype=np.int64)
