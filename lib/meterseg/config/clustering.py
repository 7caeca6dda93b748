"""Settings under `[clustering]`."""

from typing import Literal

from pydantic import Field

from meterseg.config.section import Section

Seeding = Literal["dpso", "plain-dpso", "plain-pso", "farthest", "random", "single", "ward"]


class ClusteringSettings(Section):
    method: Literal["kmeans", "fcm"] = "kmeans"
    k: int | None = Field(None, ge=1, le=200)
    """Number of segments. Chosen from the data when absent."""
    sample_size: int = Field(20_000, ge=10, le=1_000_000)
    """Meters on which the driver seeds the centres and chooses K."""
    seed: int = Field(0, ge=0)
    max_k: int = Field(15, ge=2, le=50)
    """The largest K that is tried when K is chosen."""
    k_rule: Literal["evidence", "elbow-dbi", "validity"] = "evidence"
    """What chooses K: all the evidence, Lu et al.'s elbow and DBI, or Zhang et al.'s index E."""
    seeding: Seeding = "dpso"
    """Where the first centres come from. `single` and `ward` are linkage trees."""
    outliers: Literal["isolation", "density", "none"] = "isolation"
    """How unusual meters are kept out of the fit. `density` is Zhang et al.'s noise removal."""
    fuzziness: float | None = Field(None, ge=1.01, le=5)
    """The exponent m of fuzzy C-means. Chosen from the data when absent."""
