"""Settings under `[job]`: how the work is run. None of them changes a label."""

from pydantic import Field

from meterseg.config.section import Section


class JobSettings(Section):
    partitions: int | None = Field(None, ge=1, le=200_000)
    """Shuffle partitions. Follows the input's size and the cores when absent."""
    split_megabytes: float | None = Field(None, ge=0.01)
    """Input per reading task. Follows the input's size and the cores when absent."""
    max_excluded_share: float = Field(0.5, ge=0, le=1)
    """The quality gate: if more of the meters are unusable, nothing is published."""
