"""The space that is clustered: the chosen feature sets, centred, scaled and joined."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from meterseg.features.days import FOLDS, from_lists, ratio
from meterseg.segments.sets import FEATURE_SETS


def vector_columns(sets: Sequence[str]) -> list[str]:
    return [f"vector:{name}" for name in sets]


def replicate_columns(sets: Sequence[str]) -> list[str]:
    return [f"replicates:{name}" for name in sets]


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    sets: tuple[str, ...]
    origin: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, sample: pa.Table, sets: tuple[str, ...]) -> FeatureSpace:
        origins, scales = [], []
        for name, column in zip(sets, vector_columns(sets), strict=True):
            vectors = from_lists(sample[column]).astype(np.float64)
            variance, spec = vectors.var(axis=0), FEATURE_SETS[name]
            varies = variance > 1e-12 * (vectors**2).mean()
            scale = ratio(varies, variance, 0) if spec.z_scored else np.ones(len(variance))
            total = (scale * variance)[varies].sum() or 1.0
            origins.append(vectors.mean(axis=0))
            scales.append(np.sqrt(scale * spec.weight / total))
        return cls(sets, np.float32(np.concatenate(origins)), np.float32(np.concatenate(scales)))

    def points(self, meters: pa.Table) -> np.ndarray:
        """float32 (meters, d)."""
        vectors = np.hstack([from_lists(meters[name]) for name in vector_columns(self.sets)])
        return (vectors - self.origin) * self.scale

    def replicates(self, meters: pa.Table) -> np.ndarray:
        """float32 (meters, FOLDS, d): the points with one fold of days left out."""
        flat = [from_lists(meters[name]) for name in replicate_columns(self.sets)]
        parts = [part.reshape(len(part), FOLDS, part.shape[1] // FOLDS) for part in flat]
        return (np.concatenate(parts, axis=2) - self.origin) * self.scale

    def to_json(self) -> dict[str, Any]:
        return {"sets": self.sets, "origin": self.origin.tolist(), "scale": self.scale.tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> FeatureSpace:
        return cls(tuple(stored["sets"]), np.float32(stored["origin"]), np.float32(stored["scale"]))
