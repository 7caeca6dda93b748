"""Zhang et al.'s cleaning of one customer's days x slots matrix.

The paper's formulas are lost, so the weights are a reconstruction. Household peaks are real and
these rules flatten them: use them only on request.
"""

import numpy as np

_ADJACENT_WEIGHT, _WEEKDAY_WEIGHT, _MEAN_WEIGHT = 0.4, 0.4, 0.2


def three_sigma_flags(days: np.ndarray, threshold: float = 1.0) -> np.ndarray:
    """Readings more than `threshold` x 3 standard deviations from their slot's mean over the days.

    NaN marks a missing reading, here and below. It is never flagged, used or filled.
    """
    gaps = days - _mean_of_known(days)
    return np.abs(gaps) > 3 * threshold * np.sqrt(_mean_of_known(np.square(gaps)))


def repair(days: np.ndarray, threshold: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """A repaired copy of `days`, whose rows are consecutive dates, and the flags of what changed.

    A flagged reading becomes a weighted mean of its slot on the adjacent days, on the same weekday
    a week either side, and on all days. Flagged donors are skipped.
    """
    flags = three_sigma_flags(days, threshold)
    sound = np.where(flags, np.nan, days)
    padded = np.pad(sound, ((7, 7), (0, 0)), constant_values=np.nan)
    day, slot = np.nonzero(flags)
    donors = np.vstack(
        [padded[day + 7 + np.array([[-1], [1], [-7], [7]]), slot], _mean_of_known(sound)[slot]]
    )
    shares = [_ADJACENT_WEIGHT / 2] * 2 + [_WEEKDAY_WEIGHT / 2] * 2 + [_MEAN_WEIGHT]
    repaired = days.astype(sound.dtype)
    repaired[day, slot] = _mean_of_known(donors, np.array(shares)[:, None])
    return repaired, flags


def smooth(days: np.ndarray, window: int = 3) -> np.ndarray:
    """A centred moving average within each day, over those of the `window` slots that exist."""
    if window < 1 or window % 2 == 0:
        raise ValueError(f"Expected an odd, positive window, got {window}.")
    padded = np.pad(days * 1.0, ((0, 0), (window // 2, window // 2)), constant_values=np.nan)
    shifted = np.stack([padded[:, start : start + days.shape[1]] for start in range(window)])
    return np.where(np.isnan(days), np.nan, _mean_of_known(shifted)).astype(padded.dtype)


def _mean_of_known(values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """`nanmean` down the first axis, with weights, and silent where nothing is known."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values * weights, axis=0) / (~np.isnan(values) * weights).sum(axis=0)
