"""Whether a model still fits: the scored fleet against the one that it was fitted to."""

from typing import Any

import numpy as np

from meterseg.tally import Tally, unfixed

_FEWEST_METERS = 30
_MOST_DISTANCE_RATIO = 1.5
_MOST_NEW_OUTLIERS = 0.05
_MOST_SHIFT = 0.2


def measure_fit(labelling: Tally) -> dict[str, Any]:
    """`misfit` leaves out the noise of a short period, which is no drift."""
    meters = labelling["meters"]
    total = int(meters.sum())
    return {
        "meters": total,
        "shares": (meters[:-1] / total).tolist(),
        "outlier_share": meters[-1] / total,
        "mean_square_distance": unfixed(labelling["square_distance"]) / total,
        "misfit": unfixed(labelling["square_distance"] - labelling["noise"]) / total,
    }


def drift(baseline: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """Each limit is widened by the sampling error of the smaller fleet."""
    meters = min(now["meters"], baseline["meters"])
    slack = meters**-0.5
    scale = max(baseline["mean_square_distance"], 1e-9)
    ratio = 1 + (now["misfit"] - baseline["misfit"]) / scale
    shift = float(np.abs(np.subtract(now["shares"], baseline["shares"])).sum() / 2)
    signs = {
        f"squared distances from the centres are {ratio:.1f} times what they were": (
            ratio > _MOST_DISTANCE_RATIO + 3 * slack
        ),
        f"{now['outlier_share']:.0%} of the meters are outliers": (
            now["outlier_share"] > baseline["outlier_share"] + _MOST_NEW_OUTLIERS + slack / 2
        ),
        f"the segments' shares have shifted by {shift:.0%}": (
            shift > _MOST_SHIFT + slack * len(now["shares"]) ** 0.5 / 2
        ),
    }
    judged = meters >= _FEWEST_METERS
    reasons = [sign for sign, shows in signs.items() if shows and judged]
    return {
        "drifted": bool(reasons) if judged else None,
        "reasons": reasons,
        "distance_ratio": round(ratio, 3),
        "outlier_share": round(now["outlier_share"], 4),
        "share_shift": round(shift, 4),
    }
