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
_TAIL = 0.7  # of the load's distribution; low, because neighbouring hours repeat their evidence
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
    floor_kw = np.minimum(lowest_kw, net.quantiles(lowest_kw, 0.25)[net.meter]).clip(min=0)
    above = (net.kw - floor_kw).astype(np.float64)
    return _generation(net.offsets, net.days, above, above[:, _DARK].mean(axis=1).clip(min=0))


@kernel
def _generation(
    offsets: np.ndarray, days: np.ndarray, above_kw: np.ndarray, dark_kw: np.ndarray
) -> np.ndarray:
    kw = np.zeros(above_kw.shape, np.float32)
    for meter in range(len(offsets) - 1):
        own = slice(offsets[meter], offsets[meter + 1])
        if len(days[own]):
            clear = _clear_sky(days[own], above_kw[own])
            busy_kw = (dark_kw[own] + dark_kw[own].mean()) / 4
            kw[own] = clear * _clearness(clear, above_kw[own], busy_kw).reshape(-1, 1)
    return kw


@kernel
def _clear_sky(days: np.ndarray, above_kw: np.ndarray) -> np.ndarray:
    clear = np.zeros(above_kw.shape)
    for day in range(len(days)):
        if day and days[day] // _STRETCH_DAYS == days[day - 1] // _STRETCH_DAYS:
            clear[day] = clear[day - 1]
            continue
        middle = days[day] // _STRETCH_DAYS * _STRETCH_DAYS + _STRETCH_DAYS // 2
        dip = np.zeros(24)
        for other in range(
            np.searchsorted(days, middle - _SURROUNDING_DAYS),
            np.searchsorted(days, middle + _SURROUNDING_DAYS + 1),
        ):
            for hour in range(4, 22):
                dip[hour] = max(dip[hour], -above_kw[other, hour])
        clear[day] = _arc_over(dip)
    return clear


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
def _clearness(clear_kw: np.ndarray, above_kw: np.ndarray, busy_kw: np.ndarray) -> np.ndarray:
    """Per day, under a flat prior. `busy_kw` is the scale of the load above always-on."""
    likelihood = np.zeros((len(clear_kw), len(_CLEARNESS)))
    for day in range(len(clear_kw)):
        slack_kw = 0.12 * clear_kw[day].max() + 1e-6
        for hour in range(24):
            for level in range(len(_CLEARNESS) if clear_kw[day, hour] > 0 else 0):
                load_kw = above_kw[day, hour] + _CLEARNESS[level] * clear_kw[day, hour]
                if load_kw < 0:
                    likelihood[day, level] -= (load_kw / slack_kw) ** 2
                else:
                    likelihood[day, level] -= _TAIL * np.log1p(load_kw / (busy_kw[day] + slack_kw))
        likelihood[day] = np.exp(likelihood[day] - likelihood[day].max())
    return (likelihood * _CLEARNESS).sum(axis=1) / likelihood.sum(axis=1)
