"""Everything that `score` needs, and its form in model.json."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from meterseg.clustering.model import ClusterModel
from meterseg.config import Settings
from meterseg.errors import DataError, SettingsError
from meterseg.segments.space import FeatureSpace

FORMAT_VERSION = 1

# A point's meaning depends on these, so `score` can't change them.
_BINDING = ("features.sets", "features.slot_minutes", "features.nmf_rank", "end_uses.only")
_INHERITED = (
    "calendar.country",
    "calendar.rest_days",
    "calendar.hemisphere",
    "calendar.peak_hours",
    "calendar.valley_hours",
    "cleaning.min_valid_days",
    "cleaning.valid_day_share",
    "cleaning.interpolate_minutes",
    "cleaning.max_kw",
    "cleaning.repair_sigmas",
    "cleaning.smooth_slots",
)


@dataclass(frozen=True)
class Segment:
    id: int
    name: str
    shape: list[float]  # hourly, a workday and then a rest day, with a mean of about one


@dataclass(frozen=True)
class SegmentModel:
    space: FeatureSpace
    clusters: ClusterModel
    segments: list[Segment]  # one for each cluster
    next_segment_id: int
    settings: dict[str, Any]
    used_weather: bool
    end_use_model: dict[str, Any] | None
    baseline: dict[str, Any] = field(default_factory=dict)  # how well it fitted its own fleet

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "segments": list(map(asdict, self.segments)),
            "next_segment_id": self.next_segment_id,
            "settings": self.settings,
            "used_weather": self.used_weather,
            "baseline": self.baseline,
            "clusters": self.clusters.to_json(),
            "space": self.space.to_json(),
            "end_use_model": self.end_use_model,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], origin: str) -> SegmentModel:
        if stored["format_version"] > FORMAT_VERSION:
            raise DataError(f"{origin} was written by a later meterseg. Upgrade to use it.")
        try:
            return cls(
                FeatureSpace.from_json(stored["space"]),
                ClusterModel.from_json(stored["clusters"]),
                [Segment(**segment) for segment in stored["segments"]],
                stored["next_segment_id"],
                stored["settings"],
                stored["used_weather"],
                stored["end_use_model"],
                stored["baseline"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(f"The model in {origin} is damaged: {error!r}") from None

    def settings_for(self, given: Settings) -> Settings:
        """The settings of the fit, under those that the user has set."""
        chosen = given.flat(only_given=True)
        for name in _BINDING:
            if chosen.get(name, self.settings[name]) != self.settings[name]:
                raise SettingsError(
                    f"The model was fitted with {name} = {self.settings[name]}. "
                    "Leave that setting out, or fit a new model with `segment`."
                )
        if self.used_weather != bool(given.input.weather) and "end-uses" in self.space.sets:
            remedy = "Give --weather FILE" if self.used_weather else "Leave --weather out"
            raise SettingsError(f"The end uses must be found as they were for the fit. {remedy}.")
        return given.with_defaults(self.settings)


def settings_to_keep(settings: Settings) -> dict[str, Any]:
    everything = settings.flat()
    return {name: everything[name] for name in (*_BINDING, *_INHERITED)}
