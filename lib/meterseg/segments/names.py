"""Plain, distinct names for clusters, from the shapes of their members."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meterseg.features.days import slot_hours

_PERIODS = {
    0: "night",
    5: "morning",
    10: "midday",
    14: "afternoon",
    17: "evening",
    22: "late-night",
}
_FLAT_SWING = 1.45
_SECOND_PEAK = 0.55  # of the first one's height above the lowest hour


@dataclass(frozen=True)
class Character:
    """A cluster's members, each counted equally whatever its size."""

    shape: np.ndarray  # (day type, slot), with a mean of about one
    relative_size: float  # the median energy, over the fleet's
    exporting_share: float
    follows_cold: bool  # whether the load is known to rise as the temperature falls
    main_use: str | None = None

    @property
    def hours(self) -> np.ndarray:
        return slot_hours(self.shape.shape[1])

    @property
    def workday(self) -> np.ndarray:
        return self.shape[0]

    @property
    def peak_hour(self) -> float:
        return float(self.hours[self.workday.argmax()])

    @property
    def swing(self) -> float:
        return float(self.workday.max() / max(self.workday.min(), 1e-3))

    def mean_between(self, first_hour: int, end_hour: int, day_type: int = 0) -> float:
        inside = (self.hours - first_hour) % 24 < (end_hour - first_hour) % 24
        return float(self.shape[day_type, inside].mean())


def distinct_names(characters: Sequence[Character], kept: dict[int, str]) -> list[str]:
    """A name for each cluster. Those in `kept` have theirs from an earlier run."""
    plain = [_plain_name(character) for character in characters]
    shared = Counter(plain)
    names = dict(kept)
    for cluster, character in enumerate(characters):
        if cluster in kept:
            continue
        name = plain[cluster]
        alike = [other for n, other in enumerate(characters) if plain[n] == name and n != cluster]
        choices = [f"{name}, {detail}" for detail in _details(character, alike)]
        choices.insert(0 if shared[name] == 1 else len(choices), name)
        choices += [f"{name} {number}" for number in range(2, len(characters) + 2)]
        names[cluster] = next(choice for choice in choices if choice not in names.values())
    return [names[cluster] for cluster in range(len(characters))]


def _plain_name(character: Character) -> str:
    name = _timing(character)
    return f"{name}, mostly {character.main_use}" if character.main_use else name


def _timing(character: Character) -> str:
    day, night = character.mean_between(9, 16), character.mean_between(23, 5)
    if character.exporting_share > 0.5 and day < character.workday.mean():
        return "Solar"
    if day > 1.4 * character.mean_between(9, 16, day_type=1) and day > 1.4 * night:
        return "Business hours"
    if character.swing < _FLAT_SWING:
        return "Steady heating" if character.follows_cold else "Flat all day"
    first, second = _period(character.peak_hour), _second_peak(character)
    if first in ("night", "late-night") and character.follows_cold and night > 1.3 * day:
        return "Night heating"
    if first in ("morning", "midday", "afternoon", "evening"):
        hours = character.hours
        dip = character.workday[(hours >= 9) & (hours < 19)].min() - character.workday.min()
        if dip > 0.45 * np.ptp(character.workday):
            return "Active all day"
    if second and second != first:
        earlier, later = sorted((first, second), key=list(_PERIODS.values()).index)
        return f"{earlier} and {later} peaks".capitalize()
    return f"{first} peak".capitalize()


def _second_peak(character: Character) -> str | None:
    """The period of a second summit, with a real dip on both sides of it."""
    from_top = np.roll(character.workday, -character.workday.argmax())
    height = (from_top - from_top.min()) / np.ptp(from_top)
    dips = np.maximum(np.minimum.accumulate(height), np.minimum.accumulate(height[::-1])[::-1])
    standing = np.where(height - dips > 0.25, height, 0)
    if standing.max() < _SECOND_PEAK:
        return None
    return _period((character.peak_hour + character.hours[standing.argmax()]) % 24)


def _period(hour: float) -> str:
    return _PERIODS[max(start for start in _PERIODS if start <= hour)]


def _details(character: Character, alike: list[Character]) -> list[str]:
    """What tells a cluster from others of the same plain name, the clearest first."""

    def extreme(measure: str, low: str, high: str, step: float) -> list[str]:
        own, others = getattr(character, measure), [getattr(other, measure) for other in alike]
        if others and own > step * max(others):
            return [high]
        return [low] if others and own * step < min(others) else []

    timed = [f"highest at {int(character.peak_hour):02}:{round(character.peak_hour % 1 * 60):02}"]
    own_hour = all(abs(other.peak_hour - character.peak_hour) >= 1 for other in alike)
    return [
        *extreme("relative_size", "low use", "high use", 1.5),
        *extreme("swing", "gentle", "sharp", 1.3),
        *(timed if own_hour and character.swing >= _FLAT_SWING else []),
        *extreme("relative_size", "lower use", "higher use", 1.1),
        *timed,
    ]
