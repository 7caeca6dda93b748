"""Generation behind the meter, from the net load alone.

The deepest midday dips of the surrounding weeks trace what the panels give under a clear sky.
Each day's clearness is then its posterior mean, given that the load can't fall below always-on.
"""

import numpy as np

from meterseg.block import count_in
from meterseg.compiled import kernel
from meterseg.enduses.hours import Hours
from meterseg.features.days import ratio

_DAYLIGHT = slice(5, 21)
_DARK = np.array([0, 1, 2, 3, 4, 21, 22, 23])
_STRETCH_DAYS = 7
_SURROUNDING_DAYS = 14
_BEYOND_DIP = 0.3
_CLEAR_PRIOR = 5.5  # log odds of a clear day against a dark one
_SLACK = 0.2  # the arc's own error, as a share of its peak
_TAIL = 0.65  # of the load's distribution; low, because neighbouring hours repeat their evidence
_CLEARNESS = np.linspace(0, 1, 11)
_ANGLE = (np.arange(24) + 0.5) * np.pi / 12
# The sun's incidence on any plane is linear in these, over a stretch of days.
_ARC = np.column_stack([np.ones(24), np.cos(_ANGLE), np.sin(_ANGLE)])


def has_solar(hours: Hours, export_kw: np.ndarray) -> np.ndarray:
    """Per meter: it exports on several days, and mostly by daylight."""
    export_kw = np.fmax(export_kw, 0)
    by_day = export_kw[:, _DAYLIGHT].sum(axis=1)
    totals = hours.sums(np.column_stack([by_day, export_kw.sum(axis=1)]))[0][:, 0]
    often = count_in(hours.offsets, by_day > 0) >= np.clip(hours.day_counts // 7, 1, 2)
    return often & (ratio(totals[:, 0], totals[:, 1]) > 0.75)


def generation_kw(net: Hours) -> np.ndarray:
    """(days, 24) for meters that have solar panels."""
    # An empty house idles lower than usual, which must not be taken for more sun.
    lowest_kw = net.kw[:, _DARK].min(axis=1, keepdims=True)
    floor_kw = np.minimum(lowest_kw, net.quantiles(lowest_kw, 0.1)[net.meter]).clip(min=0)
    return _generation(net.offsets, net.days, (net.kw - floor_kw).astype(np.float64))


@kernel
def _generation(offsets: np.ndarray, days: np.ndarray, above_kw: np.ndarray) -> np.ndarray:
    """`above_kw` is the net load less always-on."""
    kw, clear_kw = np.zeros(above_kw.shape, np.float32), np.zeros(24)
    for meter in range(len(offsets) - 1):
        first, end = offsets[meter], offsets[meter + 1]
        for day in range(first, end):
            stretch = days[day] // _STRETCH_DAYS
            if day == first or stretch != days[day - 1] // _STRETCH_DAYS:
                middle = stretch * _STRETCH_DAYS + _STRETCH_DAYS // 2
                low = np.searchsorted(days[first:end], middle - _SURROUNDING_DAYS)
                high = np.searchsorted(days[first:end], middle + _SURROUNDING_DAYS + 1)
                clear_kw = _clear_sky(above_kw[first + low : first + high])
            kw[day] = clear_kw * _clearness(clear_kw, above_kw[day])
    return kw


@kernel
def _clear_sky(above_kw: np.ndarray) -> np.ndarray:
    dip_kw, gap_kw = np.zeros(24), np.zeros(24)
    for hour in range(4, 22):
        ranked = np.sort(above_kw[:, hour].copy())
        dip_kw[hour], gap_kw[hour] = max(-ranked[0], 0), ranked[len(ranked) // 5] - ranked[0]
    arc_kw = _arc_over(dip_kw)
    peak_kw = arc_kw.max()
    if peak_kw == 0:
        return arc_kw
    # Where few days come near the deepest dip, even that day's load was above always-on.
    return arc_kw * (1 + _BEYOND_DIP * gap_kw[arc_kw > peak_kw / 2].mean() / peak_kw)


@kernel
def _arc_over(dip_kw: np.ndarray) -> np.ndarray:
    """A sine arc along the top of the dips: load hides generation, but never feigns it."""
    lit = dip_kw > 0.2 * dip_kw.max()
    if lit.sum() < 4:
        return dip_kw * lit
    arc = np.zeros(24)
    for _ in range(4):
        gram, cross = 1e-9 * np.eye(3), np.zeros(3)
        for hour in np.flatnonzero(lit):
            weight = 1.0 if dip_kw[hour] > arc[hour] else 0.3
            for i in range(3):
                cross[i] += weight * _ARC[hour, i] * dip_kw[hour]
                for j in range(3):
                    gram[i, j] += weight * _ARC[hour, i] * _ARC[hour, j]
        arc = _ARC @ np.linalg.solve(gram, cross)
    # Where nothing ever dips, the sun is down.
    return np.minimum(np.maximum(arc, 0), 1.2 * dip_kw.max()) * (dip_kw > 0)


@kernel
def _clearness(clear_kw: np.ndarray, above_kw: np.ndarray) -> float:
    """One day's posterior mean. The load above always-on has a heavy tail, and is not negative."""
    log_odds, slack_kw = _CLEAR_PRIOR * _CLEARNESS, _SLACK * clear_kw.max()
    for hour in np.flatnonzero(clear_kw):
        for level in range(len(_CLEARNESS)):
            load = (above_kw[hour] + _CLEARNESS[level] * clear_kw[hour]) / slack_kw
            log_odds[level] -= load**2 if load < 0 else _TAIL * np.log1p(load)
    odds = np.exp(log_odds - log_odds.max())
    return (odds * _CLEARNESS).sum() / odds.sum()
