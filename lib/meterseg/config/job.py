"""Settings under `[job]`: how the work is run. None of them changes a result."""

from pydantic import Field

from meterseg.config.section import Section


class JobSettings(Section):
    partitions: int | None = Field(None, ge=1, le=200_000)
    """Shuffle partitions. Follows the input's size and the cores when absent."""
    split_megabytes: float | None = Field(None, ge=0.01)
    """Input per reading task. Follows the input's size and the cores when absent."""
