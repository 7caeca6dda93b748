"""Training examples: a few hundred meters are too few, so their windows are varied."""

import numpy as np

from meterseg.autoencoder.windows import WEEK, Windows

_FRIDAY = 4
_STRETCH = 0.25
_MOST_HIDDEN = 0.3


def examples(
    windows: Windows, count: int, varied_share: float, rng: np.random.Generator
) -> Windows:
    rows = rng.integers(len(windows), size=(count, 1))
    varied = rng.random((count, 1)) < varied_share

    # Turn by whole weeks, or run backwards from a Friday, which keeps the weekends in place.
    days = np.arange(windows.length)
    turned = np.where(rng.random((count, 1)) < 0.5, days, _FRIDAY - days)
    turned += WEEK * rng.integers(windows.length // WEEK, size=(count, 1))
    days = np.where(varied, turned % windows.length, days)
    values, known = windows.values[rows, days], windows.known[rows, days]

    # Move the level towards another window's, and stretch the swings about it.
    levels = values.mean(axis=1, keepdims=True)
    pull = varied[:, :, None] * rng.random((count, 1, 1), np.float32)
    stretch = np.exp(varied[:, :, None] * rng.standard_normal((count, 1, 1), np.float32) * _STRETCH)
    values = levels + pull * (np.roll(levels, 1, axis=0) - levels) + stretch * (values - levels)
    return _with_gaps(Windows(values, known, windows.meter[rows[:, 0]]), rng)


def _with_gaps(windows: Windows, rng: np.random.Generator) -> Windows:
    """Hide some days and weeks, since a later period may have gaps where the sample has none."""
    count, weeks = len(windows), windows.length // WEEK
    chance = _MOST_HIDDEN * rng.random((count, 1, 1, 1)) ** 3
    shown = (rng.random((count, weeks, WEEK, 1)) >= chance) & (
        rng.random((count, weeks, 1, 1)) >= chance
    )
    shown |= ~shown.any(axis=1, keepdims=True)  # each weekday stays, to stand in for the others
    values = windows.values.reshape(count, weeks, WEEK, -1)
    usual = (values * shown).sum(axis=1, keepdims=True) / shown.sum(1, np.float32, keepdims=True)
    filled = np.where(shown, values, usual).reshape(windows.values.shape)
    return Windows(filled, windows.known * shown.reshape(windows.known.shape), windows.meter)
