"""The hyper-parameters of training, and the space in which a swarm looks for them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_RATES = (1e-4, 3e-2)
_DECAYS = (3e-3, 3.0)
_FILTERS = (4, 8, 16)  # few, because each is compiled afresh
DIMENSIONS = 4


@dataclass(frozen=True)
class Recipe:
    learning_rate: float = 5e-3
    weight_decay: float = 0.05
    filters: int = 8  # of each width in an Inception block
    varied_share: float = 0.5  # of the training windows, which are turned, shifted and stretched

    @classmethod
    def at(cls, position: np.ndarray) -> Recipe:
        """The recipe at a point of the unit cube. Near points give the same one."""
        rate, decay, filters, varied_share = position.tolist()
        return cls(
            _between(*_RATES, rate),
            _between(*_DECAYS, decay),
            _FILTERS[min(int(filters * len(_FILTERS)), len(_FILTERS) - 1)],
            round(varied_share, 2),
        )

    @property
    def position(self) -> np.ndarray:
        rate = np.interp(np.log(self.learning_rate), np.log(_RATES), (0, 1))
        decay = np.interp(np.log(self.weight_decay), np.log(_DECAYS), (0, 1))
        filters = (_FILTERS.index(self.filters) + 0.5) / len(_FILTERS)
        return np.array([rate, decay, filters, self.varied_share])


def _between(low: float, high: float, share: float) -> float:
    """On a log scale, to two digits."""
    return float(f"{low * (high / low) ** share:.2g}")
