"""Settings under `[clustering]`."""

from typing import Literal

from pydantic import Field

from meterseg.config.section import Section


class ClusteringSettings(Section):
    method: Literal["kmeans", "fcm"] = "kmeans"
    k: int | None = Field(None, ge=1, le=200)
    """Number of segments. Chosen from the data when absent."""
    sample_size: int = Field(20_000, ge=10, le=1_000_000)
    """Meters on which the driver seeds the centres and chooses K."""
    seed: int = Field(0, ge=0)
