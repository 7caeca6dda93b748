"""Zhang et al.'s case study: the few days that one customer keeps repeating."""

import numpy as np

from meterseg.clustering import outliers
from meterseg.clustering.cloud import Cloud, distinct_rows
from meterseg.clustering.descent import descend
from meterseg.clustering.fuzzy import soften
from meterseg.clustering.indices import Partition, silhouette
from meterseg.clustering.starts import linkage_means
from meterseg.config.clustering import ClusteringSettings

_LEAST_SILHOUETTE = 0.15  # noise alone, cut in two, scores below this
_CLEAR_SILHOUETTE = 0.25
_NEAR_BEST = 0.85
_TOLERANCE = 1e-4


def typical_days(
    days_kw: np.ndarray, settings: ClusteringSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The patterns (c, slots) in kW, commonest first, and each day's pattern (int32).

    Noise days, and days with a NaN, get -1. A pattern is the mean of its days, so energy is kept.
    The method is always fuzzy C-means from linkage seeds: Ward's, unless `seeding` is `single`.
    A `k` above the number of distinct days is lowered to it.
    """
    labels = np.full(len(days_kw), -1, np.int32)
    rows = np.flatnonzero(np.isfinite(days_kw).all(axis=1))
    if not len(rows):
        return np.empty((0, days_kw.shape[1])), labels
    days = days_kw[rows].astype(np.float64)
    # Busy days vary most. On plain kW they take all the patterns, and light days join shutdowns.
    roots = days if settings.k_rule == "validity" else np.sign(days) * np.sqrt(np.abs(days))
    cloud = Cloud((roots - roots.mean(axis=0)) / (np.ptp(roots) or 1))
    distances = cloud.distances()
    if (noise := _noise(distances, settings)).any():
        rows, days, cloud = rows[~noise], days[~noise], Cloud(cloud.points[~noise])
        distances = distances[~noise][:, ~noise]

    found = _cluster(cloud, distances, settings)
    sizes = np.bincount(found)
    order = np.argsort(-sizes, kind="stable")
    labels[rows] = np.argsort(order)[found]
    return np.array([days[found == old].mean(axis=0) for old in order if sizes[old]]), labels


def _noise(distances: np.ndarray, settings: ClusteringSettings) -> np.ndarray:
    # The paper's four neighbours would make noise of a month's four Sundays.
    neighbours = min(4, len(distances) // 10)
    if settings.outliers == "density":
        return outliers.density_noise(distances)
    most = 0 if settings.outliers == "none" else len(distances) // 10
    return outliers.isolated(distances, neighbours, most)


def _cluster(cloud: Cloud, distances: np.ndarray, settings: ClusteringSettings) -> np.ndarray:
    wanted = settings.k or min(int(len(cloud) ** 0.5), settings.max_k)
    most = len(distinct_rows(cloud.points, wanted))
    if most == 1:
        return np.zeros(len(cloud), np.int32)
    cut = linkage_means(cloud, "single" if settings.seeding == "single" else "ward")

    def fuzzy(hard: Partition) -> Partition:
        return Partition(cloud, soften(cloud, hard.centres, settings.fuzziness, _TOLERANCE).centres)

    counts = range(most if settings.k else 2, most + 1)
    candidates = [Partition(cloud, descend(cloud, cut(c))[0]) for c in counts]
    if settings.k or settings.k_rule == "validity":
        return max(map(fuzzy, candidates), key=_validity).labels
    # E tends to grow with c, so it decides only among the counts that the silhouette supports.
    # They are compared as hard partitions, which spares a fuzzy fit for each.
    widths = [silhouette(distances, hard.labels) or 0 for hard in candidates]
    if (best := max(widths)) < _LEAST_SILHOUETTE:
        return np.zeros(len(cloud), np.int32)
    least = min(best, max(_NEAR_BEST * best, _CLEAR_SILHOUETTE))
    supported = [hard for hard, width in zip(candidates, widths, strict=True) if width >= least]
    typical = [hard for hard in supported if hard.sizes.min() > 1]  # one day is no habit
    return fuzzy(max(typical or supported[:1], key=_validity)).labels


def _validity(partition: Partition) -> float:
    return partition.validity or 0
