"""The fit on the driver's sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from meterseg.clustering.cloud import Cloud
from meterseg.clustering.descent import descend
from meterseg.clustering.dpso import dpso
from meterseg.clustering.model import ClusterModel
from meterseg.clustering.refinement import refine
from meterseg.config.clustering import ClusteringSettings
from meterseg.errors import DataError

__all__ = ["SampleFit", "fit_sample", "refine"]


@dataclass(frozen=True)
class SampleFit:
    model: ClusterModel
    evidence: list[dict[str, Any]]
    notes: list[str]


def fit_sample(points: np.ndarray, settings: ClusteringSettings) -> SampleFit:
    cloud = Cloud(points)
    k = settings.k or max(1, min(6, len(points) // 3))
    if k > len(points):
        raise DataError(f"K is {k}, but only {len(points)} meters are usable. Lower --k.")
    seeds = dpso(cloud.head(2000), k, np.random.default_rng(settings.seed))[0]
    centres, sse = descend(cloud, seeds)
    model = ClusterModel(settings.method, centres, 1.1 if settings.method == "fcm" else None)
    unknown = dict.fromkeys(["elbow", "dbi", "mia", "silhouette", "stability", "smallest_share"])
    return SampleFit(model, [{"k": k, "sse": sse, **unknown, "chosen": True}], [])
