"""Settings under `[input]`: how the readings are laid out, and which of them to use."""

from datetime import date
from difflib import get_close_matches
from typing import Self
from zoneinfo import available_timezones

from pydantic import field_validator, model_validator

from meterseg.config.section import Section


class InputSettings(Section):
    id_column: str = "meter_id"
    time_column: str = "ts"
    value_column: str = "kwh"
    revision_column: str | None = None
    """Of conflicting values, the one with the greater revision wins."""
    timezone: str | None = None
    """The meters' zone, such as Europe/Zurich."""
    start: date | None = None
    """First local day to read."""
    end: date | None = None
    """Last local day to read, included."""
    weather: str | None = None
    """A file of `station`, `ts`, `temperature_c`."""
    meters: str | None = None
    """A file of `meter_id`, then `station`, `area_m2` and any attributes."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is None:
            return None
        zones = {name.lower(): name for name in available_timezones()}
        if zone.lower() not in zones:
            nearest = get_close_matches(zone.lower(), zones, n=1) or ["europe/zurich"]
            raise ValueError(f"unknown time zone; use an IANA name such as {zones[nearest[0]]}")
        return zones[zone.lower()]

    @model_validator(mode="after")
    def _ordered_period(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"--start {self.start} is after --end {self.end}")
        return self
