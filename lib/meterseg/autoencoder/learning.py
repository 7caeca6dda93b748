"""From windows to trained weights: the optional search, the training and the evidence."""

from dataclasses import asdict
from time import monotonic
from typing import Any

import numpy as np

from meterseg.autoencoder.linear import pca_error, principal_components
from meterseg.autoencoder.network import Weights, reconstruction_error
from meterseg.autoencoder.recipe import Recipe
from meterseg.autoencoder.search import search
from meterseg.autoencoder.training import train
from meterseg.autoencoder.windows import Windows
from meterseg.config.autoencoder import AutoencoderSettings

_HELD_OUT_EVERY = 8
_STEPS_PER_METER, _FEWEST_STEPS = 80, 300  # with more, a small fleet is learned by heart
_TRIAL_SHARE = 0.1


def hold_out(windows: Windows) -> tuple[Windows, Windows]:
    """The windows of most meters, and those of every eighth."""
    number = np.unique(windows.meter, return_inverse=True)[1]
    held = number % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
    return windows[~held], windows[held]


def learn(
    windows: Windows, held_out: Windows, settings: AutoencoderSettings, seed: int
) -> tuple[Weights, dict[str, Any]]:
    """The weights and the evidence. `held_out` serves the evidence alone, never a choice."""
    meters = len(np.unique(windows.meter))
    steps = min(settings.steps, max(_STEPS_PER_METER * meters, _FEWEST_STEPS))
    tried = _tune(windows, settings, max(int(_TRIAL_SHARE * steps), 1), seed)
    recipe = min(tried, key=tried.__getitem__, default=Recipe())
    mean, components = principal_components(windows, settings.code_size)
    *_, weights = train(windows, components, recipe, steps, seed)
    return weights, {
        "code_size": settings.code_size,
        "window_days": windows.length,
        "training_meters": meters,
        "held_out_meters": len(np.unique(held_out.meter)),
        "held_out_error": reconstruction_error(weights, held_out) if len(held_out) else None,
        "pca_error": pca_error(held_out, mean, components) if len(held_out) else None,
        "steps": steps,
        "recipe": asdict(recipe),
        "search": [asdict(other) | {"error": error} for other, error in tried.items()],
    }


def _tune(
    windows: Windows, settings: AutoencoderSettings, steps: int, seed: int
) -> dict[Recipe, float]:
    """Short trainings within the time budget, judged on meters that they do not see."""
    deadline = monotonic() + settings.search_seconds
    seen, unseen = hold_out(windows)
    if not (settings.search_seconds and len(unseen)):
        return {}
    _, components = principal_components(seen, settings.code_size)

    def trial(recipe: Recipe) -> float:
        for weights in train(seen, components, recipe, steps, seed):  # noqa: B007
            if monotonic() > deadline:
                raise TimeoutError
        return reconstruction_error(weights, unseen)

    return search(trial, np.random.default_rng(seed))
