"""From a meter's days to its code. Encoding needs numpy alone."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from meterseg.autoencoder import network
from meterseg.autoencoder.linear import pca_error, principal_components
from meterseg.autoencoder.recipe import Recipe
from meterseg.autoencoder.windows import WEEK, Windows, cut, daily_energy, monday_before, slide
from meterseg.cleaning.calendar import tariff_period_of
from meterseg.config import Settings
from meterseg.errors import DataError, SettingsError
from meterseg.features.days import DayMatrix, ratio

_SAMPLE_DAYS = 200_000
_HELD_OUT_EVERY = 8
_CHUNK_DAYS = 3584


def require_training_libraries() -> None:
    if not (find_spec("jax") and find_spec("optax")):
        raise SettingsError(
            "Training the autoencoder needs JAX and optax.\n"
            "Install them with: pip install 'meterseg[deep]'"
        )


@dataclass(frozen=True, eq=False)
class Encoder:
    periods: np.ndarray  # each slot's tariff period
    weeks: int
    monday: int
    origin: np.ndarray
    scale: np.ndarray
    weights: network.Weights = field(default_factory=dict)
    evidence: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def fit(cls, days: DayMatrix, settings: Settings) -> Encoder:
        require_training_libraries()
        from meterseg.autoencoder.training import train

        if not len(days.days):
            raise DataError("No meter is usable, so there is nothing to train the autoencoder on.")
        own = settings.autoencoder
        days = days.of_meters(days.offsets[:-1] < _SAMPLE_DAYS)
        periods = tariff_period_of(days.slot_hours, settings.calendar)
        energy = daily_energy(days, periods)
        weeks = min(own.window_weeks, -(-int(days.day_counts.max()) // WEEK))
        scale = ratio(np.ones(1), energy.std(axis=0), 0).astype(np.float32)
        encoder = cls(
            periods, weeks, monday_before(int(days.days.min())), energy.mean(axis=0), scale
        )
        windows = slide(days, (energy - encoder.origin) * scale, weeks, encoder.monday)
        held = windows.meter % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
        mean, components = principal_components(windows[~held], own.code_size)
        *_, weights = train(
            windows[~held], components, Recipe(), own.steps, settings.clustering.seed
        )
        evidence: dict[str, Any] = {"recipe": asdict(Recipe())}
        if held.any():
            test = windows[held]
            codes = network.encode(np, weights, test.filled(), test.known)
            evidence["held_out_error"] = test.error(network.decode(np, weights, codes))
            evidence["pca_error"] = pca_error(test, mean, components)
        kept = {name: array for name, array in weights.items() if name.startswith("encoder.")}
        return replace(encoder, weights=kept, evidence=evidence)

    def encode(self, days: DayMatrix) -> np.ndarray:
        """float32 (meters, code size)."""
        values = (daily_energy(days, self.periods) - self.origin) * self.scale
        windows: Windows = cut(days, values, self.weeks, self.monday)
        codes = np.empty((len(windows), self.weights["encoder.dense"].shape[1]), np.float32)
        size = _CHUNK_DAYS // (WEEK * self.weeks)
        for start in range(0, len(windows), size):
            part = windows[start : start + size]
            codes[start : start + size] = network.encode(
                np, self.weights, part.filled(), part.known
            )[:, 0]
        sums = np.zeros((len(days), codes.shape[1]))
        np.add.at(sums, windows.meter, codes * windows.day_counts[:, None])
        return ratio(sums, days.day_counts[:, None], 0).astype(np.float32)

    def to_json(self) -> dict[str, Any]:
        return {
            "periods": self.periods.tolist(),
            "weeks": self.weeks,
            "monday": self.monday,
            "origin": self.origin.tolist(),
            "scale": self.scale.tolist(),
            "weights": {name: array.tolist() for name, array in self.weights.items()},
            "evidence": self.evidence,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Encoder:
        origin, scale = (np.array(stored[key], np.float32) for key in ("origin", "scale"))
        weights = {name: np.array(rows, np.float32) for name, rows in stored["weights"].items()}
        periods = np.array(stored["periods"])
        return cls(
            periods, stored["weeks"], stored["monday"], origin, scale, weights, stored["evidence"]
        )
