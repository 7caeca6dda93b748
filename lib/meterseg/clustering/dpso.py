"""Wang et al.'s DPSO-Kmeans: each particle is a whole set of centres, and its cost is the SSE."""

import numpy as np

from meterseg.clustering.cloud import Cloud
from meterseg.clustering.descent import descend
from meterseg.clustering.starts import draw, random_rows
from meterseg.clustering.swarm import (
    Schedule,
    Swarm,
    accelerate,
    boxed_move,
    dynamic_schedule,
    fly,
)

_PASSES_PER_MOVE = 10
_SAME_COST = 1e-5


def dpso(
    cloud: Cloud,
    starts: np.ndarray,
    iterations: int,
    rng: np.random.Generator,
    least_members: int = 0,
) -> np.ndarray:
    """The particles' best centres, (P, K, d) like `starts`: the best first, and no two alike.

    Beyond the paper, centres are matched between particles before they are subtracted, one centre
    jumps at each move, and every move ends with a few K-means passes.
    """

    # A cluster that is still shrinking must not pass for one that is large enough.
    passes = _PASSES_PER_MOVE * (3 if least_members else 1)

    def evaluate(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        settled = [descend(cloud, centres, passes, least_members) for centres in positions]
        return np.array([s[0] for s in settled]), np.array([s[1] for s in settled])

    def move(swarm: Swarm, progress: float) -> np.ndarray:
        own_best = matched(swarm.best_positions, swarm.positions)
        leader = matched(np.broadcast_to(swarm.leader, own_best.shape), swarm.positions)
        # One factor per centre: a factor per coordinate would throw centres off the data.
        chances = rng.random((2, *starts.shape[:2], 1))
        swarm.velocities = accelerate(swarm, own_best, leader, dynamic_schedule(progress), chances)
        positions = swarm.positions + swarm.velocities
        _jump(cloud, positions, swarm, rng)
        return positions

    for swarm in fly(starts, evaluate, move, iterations):
        if swarm.best_costs.max() <= swarm.best_costs.min() * (1 + _SAME_COST):
            break
    _, ranked = np.unique(swarm.best_costs, return_index=True)
    return swarm.best_positions[ranked]


def plain_swarm(cloud: Cloud, k: int, rng: np.random.Generator, schedule: Schedule) -> np.ndarray:
    """The search as published: 30 particles from random rows, 100 iterations, no refinement."""

    def evaluate(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return positions, np.array([cloud.sse(centres) for centres in positions])

    starts = np.array([random_rows(cloud, k, rng) for _ in range(30)])
    move = boxed_move(schedule, cloud.points.min(axis=0), cloud.points.max(axis=0), rng)
    *_, swarm = fly(starts, evaluate, move, 100)
    return swarm.leader


def matched(centres: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Each set of `centres` (P, K, d) in the order of its reference, closest pairs first."""
    count, k, _ = centres.shape
    gaps = np.array(
        [Cloud(own).squares(other) for own, other in zip(centres, references, strict=True)]
    )
    order, each = np.empty((count, k), np.intp), np.arange(count)
    for _ in range(k):
        place, centre = np.divmod(gaps.reshape(count, -1).argmin(axis=1), k)
        order[each, place] = centre
        gaps[each, place] = gaps[each, :, centre] = np.inf
    return centres[each[:, None], order]


def _jump(cloud: Cloud, positions: np.ndarray, swarm: Swarm, rng: np.random.Generator) -> None:
    """Send one centre of each particle to a point that the leader serves badly."""
    count, k, _ = positions.shape
    least = cloud.squares(swarm.leader).min(axis=0)
    rows = draw(np.broadcast_to(least, (count, len(cloud))), rng)
    jumping = np.arange(count), rng.integers(k, size=count)
    positions[jumping], swarm.velocities[jumping] = cloud.points[rows], 0
