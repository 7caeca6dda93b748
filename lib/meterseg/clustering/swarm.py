"""Particle swarm search, whatever the particles stand for and however they move."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np


@dataclass
class Swarm:
    """Every array has one row per particle."""

    positions: np.ndarray
    costs: np.ndarray
    velocities: np.ndarray
    best_positions: np.ndarray
    best_costs: np.ndarray

    @property
    def leader(self) -> np.ndarray:
        return self.best_positions[self.best_costs.argmin()]


# Costs for positions. It may hand back better positions than it was given.
Evaluate = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
# New positions, given the share of the search that has passed. It may change the velocities.
Move = Callable[[Swarm, float], np.ndarray]
# Inertia, pull to a particle's own best and pull to the leader, by the same share.
Schedule = Callable[[float], tuple[float, float, float]]


def fly(starts: np.ndarray, evaluate: Evaluate, move: Move, iterations: int) -> Iterator[Swarm]:
    """The swarm at its start and after each iteration. The caller may stop at any of them."""
    positions, costs = evaluate(starts)
    swarm = Swarm(positions, costs, np.zeros_like(positions), positions.copy(), costs.copy())
    yield swarm
    for iteration in range(iterations):
        swarm.positions, swarm.costs = evaluate(move(swarm, iteration / iterations))
        better = swarm.costs < swarm.best_costs
        swarm.best_positions[better] = swarm.positions[better]
        swarm.best_costs[better] = swarm.costs[better]
        yield swarm


def dynamic_schedule(progress: float) -> tuple[float, float, float]:
    """DPSO: particles explore by themselves at first and follow the leader at the end."""
    return 0.9 - 0.5 * progress, 2.5 - 2 * progress, 0.5 + 2 * progress


def constant_schedule(progress: float) -> tuple[float, float, float]:
    """Plain PSO."""
    return 0.6, 1.5, 1.5


def accelerate(
    swarm: Swarm,
    own_best: np.ndarray,
    leader: np.ndarray,
    coefficients: tuple[float, float, float],
    chances: np.ndarray,
) -> np.ndarray:
    """The next velocities. `chances` holds the random factors of the two pulls."""
    inertia, own_pull, leader_pull = coefficients
    return (
        inertia * swarm.velocities
        + own_pull * chances[0] * (own_best - swarm.positions)
        + leader_pull * chances[1] * (leader - swarm.positions)
    )


def boxed_move(
    schedule: Schedule,
    low: np.ndarray,
    high: np.ndarray,
    rng: np.random.Generator,
    max_speed: float = 0.2,
) -> Move:
    """The textbook move inside a box. `max_speed` is a share of the box's sides."""
    limit = max_speed * (high - low)

    def move(swarm: Swarm, progress: float) -> np.ndarray:
        chances = rng.random((2, *swarm.positions.shape))
        wanted = accelerate(swarm, swarm.best_positions, swarm.leader, schedule(progress), chances)
        swarm.velocities = np.clip(wanted, -limit, limit)
        return np.clip(swarm.positions + swarm.velocities, low, high)

    return move
