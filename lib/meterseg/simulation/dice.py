"""Random draws that are addressed by name, so that no draw depends on any other."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np


@dataclass(frozen=True)
class Dice:
    """One row of draws per home or station. The first rows don't depend on how many follow."""

    rows: int
    key: tuple[int, ...]

    def at(self, number: int) -> "Dice":
        """Fresh dice for one day or week."""
        return Dice(self.rows, (*self.key, number))

    def uniform(self, name: str, low: float = 0, high: float = 1, *columns: int) -> np.ndarray:
        return low + (high - low) * self._stream(name).random((self.rows, *columns), np.float32)

    def normal(self, name: str, deviation: float, *columns: int) -> np.ndarray:
        return deviation * self._stream(name).standard_normal((self.rows, *columns), np.float32)

    def lognormal(self, name: str, sigma: float, *columns: int) -> np.ndarray:
        """Factors with a median of 1."""
        return np.exp(self.normal(name, sigma, *columns))

    def chance(self, name: str, probability: float | np.ndarray, *columns: int) -> np.ndarray:
        return self.uniform(name, 0, 1, *columns) < probability

    def choice(self, name: str, weights: list[float]) -> np.ndarray:
        """Indices into `weights`."""
        return np.searchsorted(np.cumsum(weights) / np.sum(weights), self.uniform(name))

    def _stream(self, name: str) -> np.random.Generator:
        return np.random.default_rng([crc32(name.encode()), *self.key])
