"""Generation behind the meter, from the net load alone.

The deepest midday dips of the surrounding weeks trace what the panels give under a clear sky.
Each day's clearness is then its posterior mean, given that the load can't fall below always-on.
"""

import numpy as np

from meterseg.block import count_in
from meterseg.enduses.hours import Hours
from meterseg.features.days import ratio

_DAYLIGHT = slice(5, 21)
_DARK = np.array([0, 1, 2, 3, 4, 21, 22, 23])
_SUN_MAY_SHINE = np.isin(np.arange(24), range(4, 22))
_STRETCH_DAYS = 7
_SURROUNDING_DAYS = 14
_BEYOND_DIP = 0.3
_CLEAR_PRIOR = 5.5  # log odds of a clear day against a dark one
_SLACK = 0.2  # the arc's own error, as a share of its peak
_TAIL = 0.65  # of the load's distribution; low, because neighbouring hours repeat their evidence
_CLEARNESS = np.linspace(0, 1, 11, dtype=np.float32)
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
    above_kw = net.kw - floor_kw
    clear_kw = _clear_sky(net, above_kw).astype(np.float32)
    return clear_kw * _clearness(clear_kw, above_kw)[:, None]


def _clear_sky(net: Hours, above_kw: np.ndarray) -> np.ndarray:
    """(days, 24), the same through each stretch. `above_kw` is the net load less always-on."""
    # One rising count of days, on which meters lie far apart.
    start = (net.meter << 32) + net.days - net.days % _STRETCH_DAYS
    starts, stretch = np.unique(start, return_inverse=True)
    middle, count = starts + _STRETCH_DAYS // 2, (net.meter << 32) + net.days
    first = np.searchsorted(count, middle - _SURROUNDING_DAYS)
    end = np.searchsorted(count, middle + _SURROUNDING_DAYS + 1)
    rows = first[:, None] + np.arange(2 * _SURROUNDING_DAYS + 1)
    around = above_kw[rows.clip(max=len(count) - 1)]
    around[rows >= end[:, None]] = np.inf
    around.sort(axis=1)
    deepest, fifth = around[:, 0], around[np.arange(len(rows)), (end - first) // 5]
    dip_kw = (-deepest).clip(min=0) * _SUN_MAY_SHINE
    arc_kw = _arc_over(dip_kw)
    peak_kw = arc_kw.max(axis=1, keepdims=True)
    # Where few days come near the deepest dip, even that day's load was above always-on.
    high = arc_kw > peak_kw / 2
    gap_kw = ratio(((fifth - deepest) * high).sum(axis=1), high.sum(axis=1), 0)[:, None]
    return (arc_kw * (1 + _BEYOND_DIP * ratio(gap_kw, peak_kw, 0)))[stretch]


def _arc_over(dip_kw: np.ndarray) -> np.ndarray:
    """A sine arc along the top of each row: load hides generation, but never feigns it."""
    deepest_kw = dip_kw.max(axis=1, keepdims=True)
    lit, arc_kw = dip_kw > 0.2 * deepest_kw, np.zeros(dip_kw.shape)
    for _ in range(4):
        weighted = _ARC.T * (lit * np.where(dip_kw > arc_kw, 1, 0.3))[:, None]
        terms = np.linalg.solve(weighted @ _ARC + 1e-9 * np.eye(3), weighted @ dip_kw[:, :, None])
        arc_kw = (_ARC @ terms)[:, :, 0]
    arc_kw = arc_kw.clip(0, 1.2 * deepest_kw) * (dip_kw > 0)  # with no dip, the sun is down
    return np.where(lit.sum(axis=1, keepdims=True) < 4, dip_kw * lit, arc_kw)


def _clearness(clear_kw: np.ndarray, above_kw: np.ndarray) -> np.ndarray:
    """Each day's posterior mean. The load above always-on is heavy-tailed and not negative."""
    per_slack = ratio(clear_kw > 0, _SLACK * clear_kw.max(axis=1, keepdims=True), 0)
    log_odds = np.empty((len(clear_kw), len(_CLEARNESS)), np.float32)
    for level, clearness in enumerate(_CLEARNESS):
        load = (above_kw + clearness * clear_kw) * per_slack
        surprise = load.clip(max=0) ** 2 + _TAIL * np.log(1 + load.clip(min=0))
        log_odds[:, level] = _CLEAR_PRIOR * clearness - surprise.sum(axis=1)
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return (odds * _CLEARNESS).sum(axis=1) / odds.sum(axis=1)
