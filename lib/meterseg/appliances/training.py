"""Fit a model, and measure it on circuits that it has not seen."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from meterseg.appliances.additive import fit_additive
from meterseg.appliances.circuits import Labelled, in_use
from meterseg.appliances.evidence import softmax
from meterseg.appliances.familiar import fit_familiar
from meterseg.appliances.model import Answers, ApplianceModel, Scorer
from meterseg.appliances.modes import Mode, find_modes
from meterseg.appliances.paper import fit_paper
from meterseg.appliances.traits import describe
from meterseg.config.appliances import ApplianceSettings
from meterseg.features.days import ratio

Fit = Callable[[Labelled, np.random.Generator], Scorer]
Trial = tuple[ApplianceModel, Labelled]
"""A model, and circuits that it was trained without."""

FITS: dict[str, Fit] = {
    "traits": fit_additive,
    "paper": fit_paper,
    "paper-days": partial(fit_paper, on_modes=False),
}
FOLDS = 10
_SHARPNESSES = np.geomspace(0.05, 1.5, 30)
_SCORES = ("precision", "recall", "f1")
_IMPORTANCE_DAYS = 2_000


@dataclass(frozen=True)
class Marks:
    """Answers beside the truth. `unknown` counts as wrong."""

    answers: Answers
    truth: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Marks]) -> Marks:
        columns = zip(*((p.answers.kind, p.answers.scores, p.truth) for p in parts), strict=True)
        kind, scores, truth = map(np.concatenate, columns)
        return cls(Answers(kind, scores), truth)

    @property
    def accuracy(self) -> float:
        return float((self.answers.kind == self.truth).mean())

    @property
    def confusion(self) -> np.ndarray:
        """(true type, answer), with `unknown` as the last column."""
        count = self.answers.scores.shape[1]
        cells = self.truth * (count + 1) + np.where(self.answers.kind < 0, count, self.answers.kind)
        return np.bincount(cells, minlength=count * (count + 1)).reshape(count, -1)

    def per_type(self) -> dict[str, np.ndarray]:
        """NaN for a type that was never tested, and for the precision of one never answered."""
        confusion = self.confusion
        right, true, answered = confusion.diagonal(), confusion.sum(1), confusion.sum(0)[:-1]
        return {
            "precision": ratio(right, answered * (true > 0)),
            "recall": ratio(right, true),
            "f1": ratio(2 * right, (true + answered) * (true > 0)),
        }

    def sharpness(self) -> float:
        """The factor on the scores that gives the truth the highest likelihood."""
        named = np.flatnonzero(self.answers.kind >= 0)

        def likelihood(factor: float) -> float:
            return np.log(
                softmax(factor * self.answers.scores)[named, self.truth[named]] + 1e-3
            ).sum()

        return float(max(_SHARPNESSES, key=likelihood)) if len(named) else 1.0


@dataclass(frozen=True)
class Trained:
    model: ApplianceModel
    labelled: Labelled
    modes: list[Mode]
    importance: dict[str, float]  # shares, the largest first
    days: Marks | None  # None when no type has a second circuit to test on
    accuracy: dict[str, float] | None

    @property
    def warnings(self) -> list[str]:
        counts = zip(self.model.types, self.labelled.circuits_per_type, strict=True)
        if not (alone := [name for name, count in counts if count == 1]):
            return []
        return [
            f"These types have one circuit each, so they are untested and may be missed on other "
            f"devices: {', '.join(alone)}."
        ]

    def per_type(self) -> dict[str, dict[str, Any]]:
        """Each type's counts, and its scores on held-out days or None."""
        count = len(self.model.types)
        scores = (
            self.days.per_type() if self.days else dict.fromkeys(_SCORES, np.full(count, np.nan))
        )
        columns = {
            "circuits": self.labelled.circuits_per_type,
            "days": np.bincount(self.labelled.day_type),
            "modes": np.bincount([mode.kind for mode in self.modes]),
            **scores,
        }
        return {
            name: {key: None if np.isnan(v[kind]) else v[kind].item() for key, v in columns.items()}
            for kind, name in enumerate(self.model.types)
        }


def train(labelled: Labelled, settings: ApplianceSettings) -> Trained:
    """Every circuit must have a day in use, and there must be two types."""
    rng = np.random.default_rng(0)
    model = fit_model(labelled, settings.method, rng)
    days = accuracy = None
    if trials := list(held_out(labelled, settings.method, rng)):
        days, circuits = mark(trials, settings.neighbour_days)
        accuracy = {
            "days": days.accuracy,
            "days_alone": mark(trials, 0)[0].accuracy,
            "circuits": circuits.accuracy,
            "unknown_days": float((days.answers.kind < 0).mean()),
        }
        model = replace(
            model, day_sharpness=days.sharpness(), circuit_sharpness=circuits.sharpness()
        )
    active = labelled.of_days(in_use(labelled.days))
    watts = active.watts[active.some_days(_IMPORTANCE_DAYS, rng)]
    weights = model.scorer.importance(describe(watts))
    total = sum(weights.values()) or 1
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    importance = {name: weights[name] / total for name in ranked}
    return Trained(model, labelled, find_modes(active, rng), importance, days, accuracy)


def fit_model(
    labelled: Labelled, method: str, rng: np.random.Generator, fit: Fit | None = None
) -> ApplianceModel:
    """Idle days look the same for every type, so nothing is learned from them."""
    active = labelled.of_days(in_use(labelled.days))
    scorer, familiar = (fit or FITS[method])(active, rng), fit_familiar(active, rng)
    return ApplianceModel(method, active.types, active.slot_minutes, scorer, familiar)


def held_out(
    labelled: Labelled, method: str, rng: np.random.Generator, fit: Fit | None = None
) -> Iterator[Trial]:
    for held in labelled.folds(FOLDS, rng):
        yield fit_model(labelled.of_circuits(~held), method, rng, fit), labelled.of_circuits(held)


def mark(trials: Sequence[Trial], neighbour_days: int) -> tuple[Marks, Marks]:
    """The marks for days and for circuits."""
    days, circuits = [], []
    for model, test in trials:
        daily, overall = model.classify(test.days, neighbour_days)
        days.append(Marks(daily, test.day_type))
        circuits.append(Marks(overall, test.circuit_type))
    return Marks.join(days), Marks.join(circuits)
