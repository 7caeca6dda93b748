"""The loop that finishes a fit, over points in memory or over a whole fleet."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from meterseg.clustering.model import ClusterModel, chunks

Step = Callable[[Any], np.ndarray]
Total = Callable[[Step], np.ndarray]


def refine(
    model: ClusterModel, total: Total, max_passes: int = 8, tolerance: float = 2e-4
) -> tuple[ClusterModel, list[dict[str, Any]]]:
    """Move the centres to the means of all points. `total(step)` sums `step` over all blocks.

    It stops when a pass has lowered the loss by at most the share `tolerance`, as far as the
    centres' shifts show, so no pass is spent on confirming that. The history has a row per pass.
    """
    history: list[dict[str, Any]] = []
    for number in range(1, max_passes + 1):
        statistics = total(model.statistics)
        members, losses = model.members(statistics), model.losses(statistics)
        loss = float(losses.sum())
        moved = model.updated(statistics)
        shifts = np.square(moved.centres - model.centres).sum(axis=1)
        empty = np.flatnonzero((members == 0) & (shifts == 0))
        history.append(
            {
                "pass": number,
                "loss": loss,
                "meters": int(members.sum()),
                "largest_shift": float(np.sqrt(shifts.max())),
                "empty_clusters": len(empty),
            }
        )
        if len(empty) and loss > 0 and number < max_passes:
            model = _split_widest(moved, empty, losses, members)
            continue
        model = moved
        if np.dot(members, shifts) <= tolerance * loss or loss == 0:
            break
    return model, history


def converge(
    model: ClusterModel, points: np.ndarray, max_passes: int = 300, tolerance: float = 1e-6
) -> tuple[ClusterModel, list[dict[str, Any]]]:
    """`refine` in memory, where passes are cheap."""
    clouds = list(chunks(points))
    return refine(model, lambda step: reduce(np.add, map(step, clouds)), max_passes, tolerance)


def _split_widest(
    model: ClusterModel, empty: np.ndarray, losses: np.ndarray, members: np.ndarray
) -> ClusterModel:
    """Put each empty centre just beside one with a large loss, whose points they then share."""
    centres = model.centres.copy()
    spread = losses * (members > 0)  # a fuzzy cluster has a loss even without members
    widest = np.argsort(-spread, kind="stable")[: np.count_nonzero(spread)]
    rng = np.random.default_rng(0)
    for spare, donor in zip(empty, widest, strict=False):
        direction = rng.standard_normal(centres.shape[1])
        radius = np.sqrt(losses[donor] / members[donor])
        nudge = 0.01 * radius * direction / np.linalg.norm(direction)
        centres[spare], centres[donor] = centres[donor] + nudge, centres[donor] - nudge
    return replace(model, centres=centres)
