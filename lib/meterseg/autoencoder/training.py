"""Train the network with Adam. This is the only module that imports JAX."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax

from meterseg.autoencoder.network import Array, Weights, decode, encode, first_weights
from meterseg.autoencoder.recipe import Recipe
from meterseg.autoencoder.windows import WEEK, Windows

_BATCH_DAYS = 896
_FEWEST_WINDOWS = 8
_STEPS_PER_DRAW = 50
_WARM_UP = 0.05
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


@dataclass(frozen=True)
class _Packing:
    """All weights as one vector, which compiles and updates much faster than many arrays."""

    shapes: tuple[tuple[str, tuple[int, ...]], ...]

    def unpack(self, vector: Array) -> Weights:
        ends = np.cumsum([0] + [np.prod(shape) for _, shape in self.shapes])
        return {
            name: vector[start:end].reshape(shape)
            for (name, shape), (start, end) in zip(self.shapes, pairwise(ends), strict=True)
        }


def train(
    windows: Windows, components: np.ndarray, recipe: Recipe, steps: int, seed: int
) -> Iterator[Weights]:
    """The weights after every few of `steps` batches. The caller may stop at any of them."""
    rng = np.random.default_rng(seed)
    weights = first_weights(components, recipe.filters, rng)
    packing = _Packing(tuple((name, array.shape) for name, array in weights.items()))
    vector = start = jnp.asarray(np.concatenate([array.ravel() for array in weights.values()]))
    state, step = _OPTIMISER.init(vector), _step(packing)
    size = max(_BATCH_DAYS // windows.known.shape[1], _FEWEST_WINDOWS)
    progress = (np.arange(steps) + 0.5) / steps
    rates = np.minimum(progress / _WARM_UP, 1) * np.cos(progress * np.pi / 2) ** 2
    for first in range(0, steps, _STEPS_PER_DRAW):
        own_rates = recipe.learning_rate * rates[first : first + _STEPS_PER_DRAW]
        drawn = _examples(windows, len(own_rates) * size, recipe, rng)
        batches = (np.split(array, len(own_rates)) for array in drawn)
        for rate, *batch in zip(own_rates.tolist(), *batches, strict=True):
            vector, state = step(vector, state, start, rate, recipe.weight_decay, *batch)
        yield packing.unpack(np.asarray(vector))


@cache
def _step(packing: _Packing) -> Callable[..., tuple[Array, Array]]:
    def loss(vector: Array, filled: Array, shown: Array, values: Array, known: Array) -> Array:
        weights = packing.unpack(vector)
        rebuilt = decode(jnp, weights, encode(jnp, weights, filled, shown))
        return jnp.square((rebuilt - values) * known).mean() / known.mean()

    @jax.jit
    def step(
        vector: Array, state: Array, start: Array, rate: float, decay: float, *batch: Array
    ) -> tuple[Array, Array]:
        direction, state = _OPTIMISER.update(jax.grad(loss)(vector, *batch), state)
        # Decay leads back to the start, which is PCA, and not to zero.
        return vector - rate * (direction + decay * (vector - start)), state

    return step


def _examples(
    windows: Windows, count: int, recipe: Recipe, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Varied windows: filled inputs, the days that they show, targets, and the days that count.

    Hidden days still count, so the network learns to give the same code without them.
    """
    rows = rng.integers(len(windows), size=(count, 1))
    weeks = windows.known.shape[1] // WEEK
    turned = np.arange(weeks) * rng.choice([-1, 1], (count, 1)) + rng.integers(
        weeks, size=(count, 1)
    )
    order = np.where(rng.random((count, 1)) < recipe.variation, turned % weeks, np.arange(weeks))
    days = (WEEK * order[:, :, None] + np.arange(WEEK)).reshape(count, -1)
    values, known = windows.values[rows, days], windows.known[rows, days]

    # Move each window's level towards another's, and stretch its swings.
    levels = (values * known).sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
    pull = recipe.variation * 2 * rng.random((count, 1, 1), np.float32) ** 2
    stretch = np.exp(recipe.variation * 0.6 * rng.standard_normal((count, 1, 1), np.float32))
    values = levels + pull * (np.roll(levels, 1, axis=0) - levels) + stretch * (values - levels)

    hidden_share = recipe.masking * rng.random((count, 1, 1)) ** 3
    hidden = rng.random(known.shape) < hidden_share
    hidden |= (rng.random((count, weeks, 1)) < hidden_share).repeat(WEEK, axis=1)
    shown = known * ~hidden
    shown = np.where(shown.any(axis=1, keepdims=True), shown, known)
    return Windows(values, shown, rows[:, 0]).filled(), shown, values, known
