"""Settings under `[appliances]`."""

from typing import Literal

from pydantic import Field

from meterseg.config.section import Section

ApplianceMethod = Literal["traits", "paper", "paper-days"]


class ApplianceSettings(Section):
    method: ApplianceMethod = "traits"
    """`paper` is Wang and Liu's boosted trees on modes; `paper-days` trains them on every day."""
    slot_minutes: Literal[15, 30, 60] | None = None
    """The model's resolution. When absent, the finest that all labelled circuits have."""
    neighbour_days: int = Field(14, ge=0, le=366)
    """A day is judged with this many of its circuit's days in use on either side."""
