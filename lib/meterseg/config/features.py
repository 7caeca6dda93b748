"""Settings under `[features]`."""

from typing import Any, Literal

from pydantic import Field, field_validator

from meterseg.config.section import Section

FeatureSetName = Literal["shape", "nmf", "dayparts", "end-uses", "autoencoder"]


class FeatureSettings(Section):
    sets: tuple[FeatureSetName, ...] = Field(("shape", "nmf"), min_length=1)
    """What the clustering sees."""
    slot_minutes: Literal[15, 30, 60] = 60
    """The wall-clock grid that the whole fleet shares."""
    nmf_rank: int = Field(5, ge=1, le=8)
    fleet_peak_hours: int = Field(10, ge=1, le=1000)
    """How many of the fleet's highest hours count as its peak."""

    @property
    def slots(self) -> int:
        return 1440 // self.slot_minutes

    @field_validator("sets", mode="before")
    @classmethod
    def _joined_by_commas(cls, sets: Any) -> Any:
        if isinstance(sets, str):
            return list(dict.fromkeys(name.strip().lower() for name in sets.split(",")))
        return sets
