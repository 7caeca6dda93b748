"""Wang and Liu's classifier: boosted trees on principal components, tuned by a grid search."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np
import pyarrow as pa

from meterseg.appliances.boosting import FORKS, LEAVES, Trees, boost, tree_scores
from meterseg.appliances.circuits import Labelled
from meterseg.appliances.modes import find_modes, principal_axes, project

_RATES = [hundredths / 100 for hundredths in range(1, 21)]
_PUBLISHED_RATE = 0.08
_SEARCH_FOLDS = 3
_MOST_ROWS = 3_000


@dataclass(frozen=True)
class BoostedTrees:
    shapes: ClassVar = {
        "mean": "S",
        "axes": "CS",
        "start": "G",
        "feature": "RGF",
        "threshold": "RGF",
        "leaf": "RGL",
        "gains": "C",
        "chosen": "2",
    }

    mean: np.ndarray
    axes: np.ndarray
    start: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    leaf: np.ndarray
    gains: np.ndarray
    chosen: np.ndarray  # by the search: the learning rate, and the components tried at each fork

    @property
    def trees(self) -> Trees:
        return self.start, self.feature, self.threshold, self.leaf

    def scores(self, watts: np.ndarray, traits: np.ndarray) -> np.ndarray:
        return tree_scores(project(watts, self.mean, self.axes), self.trees)

    def pooled(self, mean_evidence: np.ndarray, mean_traits: np.ndarray) -> np.ndarray:
        return mean_evidence

    def importance(self, traits: np.ndarray) -> dict[str, float]:
        """The squared error that each component's splits removed."""
        return {f"component {index + 1}": gain for index, gain in enumerate(self.gains.tolist())}

    def is_sound(self) -> bool:
        complete = (self.feature.shape[2], self.leaf.shape[2]) == (FORKS, LEAVES)
        return complete and bool(np.isin(self.feature, range(len(self.axes))).all())


@dataclass(frozen=True)
class TrainingSet:
    """Modes or days, as points in the principal components of the days."""

    mean: np.ndarray
    axes: np.ndarray
    points: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(cls, labelled: Labelled, on_modes: bool, rng: np.random.Generator) -> TrainingSet:
        mean, axes = principal_axes(labelled.watts)
        if on_modes:
            modes = find_modes(labelled, rng)
            watts, truth = np.array([m.watts for m in modes]), np.array([m.kind for m in modes])
        else:
            rows = labelled.some_days(_MOST_ROWS, rng)
            watts, truth = labelled.watts[rows], labelled.day_type[rows]
        return cls(mean, axes, project(watts, mean, axes), truth)

    def fit(self, rate: float, tried: int) -> BoostedTrees:
        trees, gains = boost(self.points, self.truth, rate, tried)
        return BoostedTrees(self.mean, self.axes, *trees, gains, np.array([rate, tried]))


def fit_paper(labelled: Labelled, rng: np.random.Generator, on_modes: bool = True) -> BoostedTrees:
    """The search holds out whole circuits, and finds components and modes without them."""
    whole = TrainingSet.of(labelled, on_modes, rng)
    tested = labelled.some_days(_MOST_ROWS, rng)
    trials = []
    for held in labelled.folds(_SEARCH_FOLDS, rng):
        part = TrainingSet.of(labelled.of_circuits(~held), on_modes, rng)
        rows = tested & held[labelled.days.meter]
        points = project(labelled.watts[rows], part.mean, part.axes)
        trials.append((part, points, labelled.day_type[rows]))

    def days_right(choice: tuple[float, int]) -> int:
        return sum(
            int((tree_scores(points, part.fit(*choice).trees).argmax(axis=1) == truth).sum())
            for part, points, truth in trials
        )

    # Ties go to the earliest, which is the paper's own winner.
    tried = dict.fromkeys(max(1, int(rule(len(whole.axes)))) for rule in (math.sqrt, math.log2))
    grid = list(product(sorted(_RATES, key=lambda rate: abs(rate - _PUBLISHED_RATE)), tried))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # the kernels release the GIL
        return whole.fit(*grid[np.argmax(list(pool.map(days_right, grid)))])
