"""From a meter's days to its code. Only training needs JAX."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from meterseg.autoencoder import network
from meterseg.autoencoder.layout import Layout
from meterseg.config import Settings
from meterseg.errors import DataError, SettingsError
from meterseg.features.days import DayMatrix, ratio

# Meters are taken until there are both as many days and as many meters as this.
_SAMPLE_DAYS, _SAMPLE_METERS = 200_000, 500


def require_training_libraries() -> None:
    if not (find_spec("jax") and find_spec("optax")):
        raise SettingsError(
            "Training the autoencoder needs JAX and optax.\n"
            "Install them with: pip install 'meterseg[deep]'"
        )


@dataclass(frozen=True, eq=False)
class Encoder:
    """The encoding half of a trained network, and how well the whole rebuilt unseen meters."""

    layout: Layout
    weights: network.Weights
    evidence: dict[str, Any]

    @classmethod
    def fit(cls, days: DayMatrix, settings: Settings) -> Encoder:
        """The meters are in random order, and the first ones are used."""
        require_training_libraries()
        from meterseg.autoencoder.learning import hold_out, learn  # imports JAX

        if not len(days.days):
            raise DataError("No meter is usable, so there is nothing to train the autoencoder on.")
        wanted = (days.offsets[:-1] < _SAMPLE_DAYS) | (np.arange(len(days)) < _SAMPLE_METERS)
        sample = days.of_meters(wanted)
        layout = Layout.of(sample, settings)
        windows, held_out = hold_out(layout.slide(sample))
        weights, evidence = learn(windows, held_out, settings.autoencoder, settings.clustering.seed)
        encoding = {name: array for name, array in weights.items() if name.startswith("encoder.")}
        return cls(layout, encoding, evidence)

    def encode(self, days: DayMatrix) -> np.ndarray:
        """float32 (meters, code size): the codes of a meter's windows, weighted by valid days."""
        sums = np.zeros((len(days), self.weights["encoder.dense"].shape[1]))
        for part in self.layout.cut(days).chunks():
            codes = network.encode(np, self.weights, part.values, part.known)[:, 0]
            np.add.at(sums, part.meter, codes * part.day_counts[:, None].astype(np.float64))
        return ratio(sums, days.day_counts[:, None], 0).astype(np.float32)

    def to_json(self) -> dict[str, Any]:
        # Nine digits hold a float32 exactly, in half the text of a float64.
        weights = {
            name: np.char.mod("%.9g", array).astype(float).tolist()
            for name, array in self.weights.items()
        }
        return {"layout": asdict(self.layout), "weights": weights, "evidence": self.evidence}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Encoder:
        weights = {name: np.array(rows, np.float32) for name, rows in stored["weights"].items()}
        return cls(Layout(**stored["layout"]), weights, stored["evidence"])
