"""How close estimates are to sub-meters. Arrays are hourly kW, (uses, days, 24)."""

from typing import Any

import numpy as np

from meterseg.enduses.hours import Hours
from meterseg.features.days import ratio


def accuracy(estimate: np.ndarray, truth: np.ndarray) -> float:
    """1 - sum|estimate - truth| / (2 sum truth), over the hours whose truth is known."""
    error = np.sum(abs(estimate - truth), where=~np.isnan(truth), dtype=np.float64)
    return float(1 - error / (2 * (np.nansum(truth, dtype=np.float64) or np.nan)))


def score(
    uses: tuple[str, ...], estimate: np.ndarray, truth: np.ndarray, hours: Hours
) -> dict[str, Any]:
    """Overall and per end use. A figure is None where the truth holds no energy."""
    known = ~np.isnan(truth)
    estimate, truth = (np.where(known, kw, 0).astype(np.float64) for kw in (estimate, truth))
    # Kolter, Batra and Ng compare each home's weekly energy.
    week = np.unique(hours.meter * 2**20 + (hours.days + 3) // 7, return_inverse=True)[1]
    matched = [
        np.minimum(*(np.bincount(week, kw.sum(axis=1)) for kw in pair)).sum()
        for pair in zip(estimate, truth, strict=True)
    ]

    def figures(use: int | slice) -> dict[str, float | None]:
        error, true_kwh = estimate[use] - truth[use], truth[use].sum()
        values = {
            "share": ratio(true_kwh, truth.sum()),
            "accuracy": accuracy(estimate[use], truth[use]),
            "kolter_accuracy": ratio(np.sum(matched[use]), true_kwh),
            "nde": np.sqrt(ratio((error**2).sum(), (truth[use] ** 2).sum())),
            "nep": ratio(abs(error).sum(), true_kwh),
        }
        return {name: None if np.isnan(v) else round(float(v), 4) for name, v in values.items()}

    return {**figures(slice(None)), "uses": {use: figures(i) for i, use in enumerate(uses)}}
