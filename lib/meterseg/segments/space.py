"""The space that is clustered: the chosen feature sets, centred, scaled and joined."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from meterseg.config import Settings
from meterseg.features.days import FOLDS, DayMatrix, from_lists, ratio
from meterseg.segments.sets import FEATURE_SETS

if TYPE_CHECKING:
    from meterseg.autoencoder.encoder import Encoder

DAY_COLUMNS = ["days", "kw"]


def vector_column(name: str) -> str:
    return f"vector:{name}"


def deviation_column(name: str) -> str:
    return f"deviations:{name}"


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    sets: tuple[str, ...]
    origin: np.ndarray
    scale: np.ndarray
    encoder: Encoder | None = None

    @classmethod
    def fit(cls, sample: pa.Table, settings: Settings) -> FeatureSpace:
        space = cls(settings.features.sets, np.zeros(0), np.zeros(0))
        if "autoencoder" in space.sets:
            from meterseg.autoencoder.encoder import Encoder

            space = replace(space, encoder=Encoder.fit(DayMatrix.from_arrow(sample), settings))
        origins, scales = [], []
        for name in space.sets:
            vectors = space._vectors(sample, name).astype(np.float64)
            variance, spec = vectors.var(axis=0), FEATURE_SETS[name]
            variance[variance <= 1e-12 * (vectors**2).mean()] = 0
            scale = np.ones(len(variance))
            if spec.z_scored != "no":
                shared = 1 if spec.z_scored == "by column" else settings.features.slots
                pooled = vectors.reshape(len(vectors), -1, shared).var(axis=(0, 2)).repeat(shared)
                scale = ratio(variance > 0, pooled, 0)
            origins.append(vectors.mean(axis=0))
            scales.append(np.sqrt(scale * spec.weight / (scale @ variance or 1.0)))
        origin, factor = (np.concatenate(parts).astype(np.float32) for parts in (origins, scales))
        return replace(space, origin=origin, scale=factor)

    @property
    def columns(self) -> list[str]:
        """What `points` reads."""
        return [*map(vector_column, self.sets), *(DAY_COLUMNS if self.encoder else [])]

    def points(self, meters: pa.Table) -> np.ndarray:
        """float32 (meters, d)."""
        vectors = np.hstack([self._vectors(meters, name) for name in self.sets])
        return (vectors - self.origin) * self.scale

    def deviations(self, meters: pa.Table) -> np.ndarray:
        """float32 (meters, FOLDS, d): how a point moves when one fold of its days is left out."""
        parts = [self._deviations(meters, name) for name in self.sets]
        return np.concatenate(parts, axis=2) * self.scale

    def to_json(self) -> dict[str, Any]:
        return {
            "sets": self.sets,
            "origin": self.origin.tolist(),
            "scale": self.scale.tolist(),
            "encoder": self.encoder.to_json() if self.encoder else None,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> FeatureSpace:
        origin, scale = (np.array(stored[key], np.float32) for key in ("origin", "scale"))
        encoder = None
        if stored["encoder"]:
            from meterseg.autoencoder.encoder import Encoder

            encoder = Encoder.from_json(stored["encoder"])
        return cls(tuple(stored["sets"]), origin, scale, encoder)

    def _vectors(self, meters: pa.Table, name: str) -> np.ndarray:
        if self.encoder and name == "autoencoder":
            return self.encoder.encode(DayMatrix.from_arrow(meters))
        return from_lists(meters[vector_column(name)])

    def _deviations(self, meters: pa.Table, name: str) -> np.ndarray:
        if self.encoder and name == "autoencoder":
            days = DayMatrix.from_arrow(meters)
            codes = np.stack([self.encoder.encode(days.without_fold(f)) for f in range(FOLDS)], 1)
            return codes - codes.mean(axis=1, keepdims=True)
        flat = from_lists(meters[deviation_column(name)])
        return flat.reshape(len(flat), FOLDS, flat.shape[1] // FOLDS)
