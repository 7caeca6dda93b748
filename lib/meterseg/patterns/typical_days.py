"""Zhang et al.'s case study: the few days that one customer keeps repeating."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from meterseg.clustering import outliers
from meterseg.clustering.cloud import distinct_rows
from meterseg.clustering.fuzzy import COINCIDENT, KEPT, LEAST_CRISPNESS
from meterseg.config.clustering import ClusteringSettings
from meterseg.features.days import ratio
from meterseg.patterns import kernels
from meterseg.patterns.linkage import linkage_cuts

UNUSUAL = -1

_MOST_FITTED_DAYS = 1100  # linkage is quadratic, so a longer record is fitted on a sample
_LEAST_SILHOUETTE = 0.15  # noise alone, cut in two, scores below this
_CLEAR_SILHOUETTE = 0.25
_NEAR_BEST = 0.85
_LADDER = (2.0, 1.5, 1.25, 1.125, 1.0625, 1.03125)  # 1 / (m - 1) is whole, so powers are cheap


@dataclass(frozen=True)
class _Partition:
    centres: np.ndarray
    labels: np.ndarray
    sizes: np.ndarray
    gaps: np.ndarray  # from each centre to the next
    validity: float  # Zhang et al.'s E

    @classmethod
    def of(cls, columns: np.ndarray, centres: np.ndarray) -> _Partition:
        labels, scatter = kernels.nearest(columns, centres)
        gaps, mean_gap = kernels.centre_gaps(centres)
        sizes = np.bincount(labels, minlength=len(centres))
        return cls(centres, labels, sizes, gaps, mean_gap / max(scatter, 1e-9))


def label_days(days_kw: np.ndarray, settings: ClusteringSettings) -> np.ndarray:
    """Each day's pattern, from 0 for the heaviest, or UNUSUAL. `days_kw` is (days, slots).

    The method is always fuzzy C-means from linkage seeds: Ward's, unless `seeding` is `single`.
    """
    # Busy days vary most. On plain kW they take all the patterns, and light days join shutdowns.
    points = days_kw if settings.k_rule == "validity" else np.sqrt(days_kw)
    points = (points / (points.max() or 1)).astype(np.float32, copy=False)
    order = _sample_first(len(points))
    points = points[order]
    columns = points[:_MOST_FITTED_DAYS].T.copy()
    distances = np.sqrt(kernels.squares_to(columns, points))
    if (unusual := _unusual(distances, settings)).any():
        usual_fitted = ~unusual[:_MOST_FITTED_DAYS]
        order, points = order[~unusual], points[~unusual]
        columns = columns.compress(usual_fitted, axis=1)
        distances = distances[~unusual].compress(usual_fitted, axis=1)

    labels, fitted = np.full(len(days_kw), UNUSUAL, np.int32), columns.shape[1]
    partition = _cluster(points[:fitted], columns, distances[:fitted], settings)
    if partition is None:
        labels[order] = 0
    else:
        found = kernels.nearest(points.T.copy(), partition.centres)[0]
        # An empty pattern goes last, so that no number is skipped.
        load = ratio(np.bincount(found, days_kw.sum(axis=1)[order]), np.bincount(found), -1)
        labels[order] = (-load).argsort(kind="stable").argsort()[found]
    return labels


def _sample_first(days: int) -> np.ndarray:
    """Steps of the golden ratio spread a sample over all years, seasons and weekdays."""
    rows = np.arange(days)
    return rows if days <= _MOST_FITTED_DAYS else (rows * (5**0.5 - 1) / 2 % 1).argsort()


def _unusual(distances: np.ndarray, settings: ClusteringSettings) -> np.ndarray:
    if settings.outliers == "density":
        return outliers.density_noise(distances)
    # The paper's four neighbours would make noise of a month's four Sundays.
    tenth = len(distances) // 10
    return outliers.isolated(distances, min(4, tenth), 0 if settings.outliers == "none" else tenth)


def _cluster(
    points: np.ndarray, columns: np.ndarray, distances: np.ndarray, settings: ClusteringSettings
) -> _Partition | None:
    """None if the days are all of one kind."""
    most = len(distinct_rows(points, settings.k or min(int(len(points) ** 0.5), settings.max_k)))
    if most == 1:
        return None
    cuts = linkage_cuts(distances, most, settings.seeding == "single")
    candidates = [
        _Partition.of(columns, kernels.kmeans(points, columns, cuts[c - 1], c))
        for c in range(most if settings.k else 2, most + 1)
    ]
    if settings.k or settings.k_rule == "validity":
        softened = (_soften(columns, hard, settings.fuzziness) for hard in candidates)
        return max(softened, key=lambda soft: soft.validity)
    # E tends to grow with c, so it decides only among the counts that the silhouette supports.
    # They are compared as hard partitions, which spares a fuzzy fit for each.
    widths = [kernels.silhouette(distances, hard.labels, hard.sizes) for hard in candidates]
    if (best := max(widths)) < _LEAST_SILHOUETTE:
        return None
    least = min(best, max(_NEAR_BEST * best, _CLEAR_SILHOUETTE))
    supported = [hard for hard, width in zip(candidates, widths, strict=True) if width >= least]
    typical = [hard for hard in supported if hard.sizes.min() > 1]  # one day is no habit
    chosen = max(typical or supported[:1], key=lambda hard: hard.validity)
    return _soften(columns, chosen, settings.fuzziness)


def _soften(columns: np.ndarray, hard: _Partition, fuzziness: float | None) -> _Partition:
    """A given m stands unless centres coincide. Otherwise, the largest that keeps the clusters."""
    if fuzziness:
        centres, _ = kernels.fuzzy_cmeans(columns, hard.centres, fuzziness, -1.0)
        if (soft := _Partition.of(columns, centres)).gaps.min() >= COINCIDENT * hard.gaps.min():
            return soft
    for m in (m for m in _LADDER if not fuzziness or m < fuzziness):
        centres, crisp = kernels.fuzzy_cmeans(columns, hard.centres, m, LEAST_CRISPNESS)
        if crisp:
            soft = _Partition.of(columns, centres)
            if ((soft.gaps >= KEPT * hard.gaps) & (soft.sizes >= KEPT * hard.sizes)).all():
                return soft
    return hard
