"""Chen's super-ellipse PSO, and the search for a recipe with it."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from meterseg.autoencoder.recipe import DIMENSIONS, Recipe
from meterseg.clustering.swarm import Move, Swarm, accelerate, fly

PARTICLES = 6  # the paper's 20 would spend most budgets before the first move
MAX_SPEED = 0.6
_ITERATIONS = 60
_INERTIA = 0.6
_TO_LEADER, _BY_VELOCITY, _TO_MEAN_OF_FITTER, _TO_ONE_FITTER = range(4)


def superellipse_coefficients(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Coordinates of random points on Gielis' curve with m = k = 2 and exponents 5 and 4."""
    angles = rng.uniform(0, 2 * np.pi, shape)
    radii = (np.abs(np.cos(angles / 2)) ** 5 + np.abs(np.sin(angles / 2)) ** 5) ** (-1 / 4)
    return radii * np.where(rng.random(shape) < 0.5, np.cos(angles), np.sin(angles))


def superellipse_move(rng: np.random.Generator) -> Move:
    """Each particle takes one of four moves at random, inside the unit cube."""

    def move(swarm: Swarm, progress: float) -> np.ndarray:
        here = swarm.positions
        signed, *others = superellipse_coefficients((3, *here.shape), rng)
        fitter = swarm.costs < swarm.costs[:, None]
        moves = np.where(fitter.any(axis=1), rng.integers(4, size=len(here)), _BY_VELOCITY)
        velocities = accelerate(
            swarm, swarm.best_positions, swarm.leader, (_INERTIA, 1, 1), np.abs(others)
        )
        mean_of_fitter = fitter @ here / np.maximum(fitter.sum(axis=1, keepdims=True), 1)
        one_fitter = here[(fitter * rng.random(fitter.shape)).argmax(axis=1)]
        choices = {
            _TO_LEADER: signed * (swarm.leader - here),
            _BY_VELOCITY: velocities,
            _TO_MEAN_OF_FITTER: np.abs(signed) * (mean_of_fitter - here),
            _TO_ONE_FITTER: np.abs(signed) * (one_fitter - here),
        }
        steps = np.choose(moves[:, None], list(choices.values())).clip(-MAX_SPEED, MAX_SPEED)
        swarm.velocities[moves == _BY_VELOCITY] = steps[moves == _BY_VELOCITY]
        return (here + steps).clip(0, 1)

    return move


def search(trial: Callable[[Recipe], float], rng: np.random.Generator) -> dict[Recipe, float]:
    """The error of each recipe that was tried, in order and beginning with the default.

    `trial` raises TimeoutError when the budget is spent.
    """
    errors: dict[Recipe, float] = {}

    def evaluate(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        recipes = [Recipe.at(position) for position in positions]
        for recipe in recipes:
            if recipe not in errors:
                error = trial(recipe)
                errors[recipe] = error if math.isfinite(error) else math.inf
        return positions, np.array([errors[recipe] for recipe in recipes])

    starts = np.vstack([Recipe().position, rng.random((PARTICLES - 1, DIMENSIONS))])
    with suppress(TimeoutError):
        list(fly(starts, evaluate, superellipse_move(rng), _ITERATIONS))
    return {recipe: error for recipe, error in errors.items() if error < math.inf}
