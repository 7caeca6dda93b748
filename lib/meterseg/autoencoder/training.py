"""Train the network with Adam. This is the only module that imports JAX."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax

from meterseg.autoencoder.examples import examples
from meterseg.autoencoder.network import Array, Weights, decode, encode, first_weights
from meterseg.autoencoder.recipe import Recipe
from meterseg.autoencoder.windows import Windows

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
    size = max(_BATCH_DAYS // windows.length, _FEWEST_WINDOWS)
    progress = (np.arange(steps) + 0.5) / steps
    rates = np.minimum(progress / _WARM_UP, 1) * np.cos(progress * np.pi / 2) ** 2
    for first in range(0, steps, _STEPS_PER_DRAW):
        own_rates = recipe.learning_rate * rates[first : first + _STEPS_PER_DRAW]
        drawn = examples(windows, len(own_rates) * size, recipe.varied_share, rng)
        for number, rate in enumerate(own_rates.tolist()):
            batch = drawn[number * size : (number + 1) * size]
            decay = recipe.weight_decay
            vector, state = step(vector, state, start, rate, decay, batch.values, batch.known)
        yield packing.unpack(np.asarray(vector))


@cache
def _step(packing: _Packing) -> Callable[..., tuple[Array, Array]]:
    def loss(vector: Array, values: Array, known: Array) -> Array:
        weights = packing.unpack(vector)
        rebuilt = decode(jnp, weights, encode(jnp, weights, values, known))
        return jnp.square((rebuilt - values) * known).mean()

    @jax.jit
    def step(
        vector: Array, state: Array, start: Array, rate: float, decay: float, *batch: Array
    ) -> tuple[Array, Array]:
        direction, state = _OPTIMISER.update(jax.grad(loss)(vector, *batch), state)
        # Decay leads back to the start, which is PCA, and not to zero.
        return vector - rate * (direction + decay * (vector - start)), state

    return step
