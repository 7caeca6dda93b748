"""Settings under `[report]`."""

from pydantic import Field

from meterseg.config.section import Section


class ReportSettings(Section):
    title: str | None = None
    """The page's heading, in place of the job's own."""
    min_group_meters: int = Field(15, ge=1)
    """A smaller group's load is withheld from the report."""
    max_meter_share: float = Field(0.15, gt=0, le=1)
    """So is that of a group in which one meter has more than this share of the energy."""
    customers: int = Field(12, ge=0, le=200)
    """How many customers the report of `patterns` draws: those that use the most energy."""
