"""Bring readings to energy per interval, stamped at its start.

These steps need a reading's neighbours, so they wait until a meter's readings are together.
"""

import numpy as np

from meterseg.block import DAY_SECONDS, owners
from meterseg.cleaning.series import METER_SHIFT, RawSeries
from meterseg.readers import clock
from meterseg.readers.clock import NO_OFFSET
from meterseg.readers.readings import BY_POSITION, END_STAMPED, HOUR_LATER, POWER, REGISTER

_HOUR = 3_600


def place_by_position(raw: RawSeries, zone: str) -> RawSeries:
    """On a clock-change day, some files count the hours as they pass and others follow the clock.

    The first kind runs past 24:00 in autumn, and in spring fills the skipped hour but ends early.
    """
    kind, rows = raw.tag("kind"), np.flatnonzero(raw.tag("kind") & BY_POSITION)
    late, kwh = kind[rows] & HOUR_LATER > 0, raw.kwh[rows]
    days = (raw.seconds[rows] - (kind[rows] & REGISTER > 0)) // DAY_SECONDS
    leap, begins = clock.leap_on(days, zone)
    counted = raw.seconds[rows] + _HOUR * late
    day = np.unique(owners(raw.offsets)[rows] << METER_SHIFT | days, return_inverse=True)[1]

    def somewhere(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(day, chosen)[day] > 0

    present, used = ~np.isnan(kwh), np.abs(kwh) > 0
    skipped = (counted >= begins) & (counted < begins + leap)
    closing = counted >= (days + 1) * DAY_SECONDS - leap
    ends_early = (somewhere(skipped & present) & ~somewhere(closing & present)) | (
        somewhere(skipped & used) & ~somewhere(closing & used)
    )
    passing = np.where(leap < 0, somewhere(late & present), ends_early)
    after = counted >= begins - leap.clip(max=0)
    seconds, offsets = raw.seconds.copy(), raw.tag("offset_minutes")
    seconds[rows] = counted + leap * (passing & after)
    before_change = clock.offsets_at(begins - 1, zone)
    offsets[rows] = np.where(passing, before_change + after * leap // 60, offsets[rows])
    keep = np.ones(len(seconds), bool)
    keep[rows] = np.where(passing, ~closing, ~(late | skipped) | used)
    return raw.changed(keep, seconds=seconds, offset_minutes=offsets)


def to_started_energy(raw: RawSeries, interval_minutes: np.ndarray, zone: str | None) -> RawSeries:
    kind = raw.tag("kind")
    ended = kind & END_STAMPED > 0
    lengths = _lengths(raw, interval_minutes, ended)
    hours = np.where(lengths > 0, lengths / _HOUR, np.nan)
    kwh = np.where(kind & POWER, raw.kwh * hours, raw.kwh).astype(raw.kwh.dtype)
    if not ended.any():
        return raw.changed(kwh=kwh)
    seconds, offsets = raw.seconds - lengths * ended, raw.tag("offset_minutes")
    known = ended & clock.is_known(offsets)
    if known.any() and offsets[known].min() != offsets[known].max():
        _take_earlier_offsets(raw, seconds, offsets, np.flatnonzero(known))
    zoneless = ended & (offsets == NO_OFFSET)
    if zone and zoneless.any():
        _undo_changed_ends(raw, seconds, lengths, zoneless, zone)
        offsets = np.where(zoneless, clock.offsets_at(seconds, zone), offsets)
    return raw.changed(kwh=kwh, seconds=seconds, offset_minutes=offsets)


def _lengths(raw: RawSeries, interval_minutes: np.ndarray, ended: np.ndarray) -> np.ndarray:
    """Each reading's seconds: its meter's interval, or less where the stamps keep a finer one."""
    keys = raw.stamp_keys()
    is_new = np.diff(keys, prepend=-1) > 0
    gaps = np.pad((np.diff(keys[is_new]) + 30) // 60 * 60, 2, constant_values=DAY_SECONDS)
    usual = np.repeat(interval_minutes.astype(np.int64) * 60, np.diff(raw.offsets))
    stamp = np.cumsum(is_new) - 1
    rows = np.flatnonzero(np.minimum(gaps[1:-2], gaps[2:-1])[stamp] < usual)
    # A gap of index stamp + 1 leads up to the reading, and one of stamp + 2 away from it.
    own_at, onward = stamp[rows] + 2 - ended[rows], np.where(ended[rows], -1, 1)
    own, beyond, other, behind = (gaps[own_at + onward * step] for step in (0, 1, -1, -2))
    steady = (own <= usual[rows]) & (own > 0) & ((own == beyond) | (own == other))
    after_steady = (other < usual[rows]) & (other > 0) & (other == behind) & (own != usual[rows])
    usual[rows] = np.select([steady, after_steady], [own, other], usual[rows])
    return usual


def _take_earlier_offsets(
    raw: RawSeries, starts: np.ndarray, offsets: np.ndarray, rows: np.ndarray
) -> None:
    """In place: an interval that ends at a clock change began on the clock of the one before."""
    meter = owners(raw.offsets)[rows] << METER_SHIFT
    own = offsets[rows].astype(np.int64)
    ends, begins = meter + raw.seconds[rows] - 60 * own, meter + starts[rows] - 60 * own
    order = np.argsort(ends, kind="stable")
    previous = order[np.searchsorted(ends[order], begins).clip(max=len(rows) - 1)]
    earlier = np.where(ends[previous] == begins, own[previous], own)
    starts[rows] += 60 * (earlier - own)
    offsets[rows] = earlier


def _undo_changed_ends(
    raw: RawSeries, starts: np.ndarray, lengths: np.ndarray, zoneless: np.ndarray, zone: str
) -> None:
    """In place: the interval before a clock change may be stamped with the time after it.

    Then its end is that of the skipped hour, or is a second copy of the repeated hour's start.
    """
    days = np.arange(raw.seconds.min() // DAY_SECONDS - 1, raw.seconds.max() // DAY_SECONDS + 1)
    leaps, begins = clock.leap_on(days, zone)
    keys = raw.stamp_keys()

    def copies(wanted: np.ndarray) -> np.ndarray:
        return np.searchsorted(keys, wanted, "right") - np.searchsorted(keys, wanted)

    for leap, begin in zip(leaps[leaps != 0], begins[leaps != 0], strict=True):
        rows = np.flatnonzero(zoneless & (raw.seconds == begin + max(leap, 0)))
        rows = rows[np.lexsort((raw.kwh[rows], keys[rows]))]
        if leap > 0:
            moved = copies(keys[rows] - leap) == 0
        else:
            rank = np.arange(len(rows)) - np.searchsorted(keys[rows], keys[rows])
            surplus = copies(keys[rows]) - np.maximum(copies(keys[rows] - lengths[rows]), 1)
            moved = rank < surplus
        starts[rows[moved]] -= leap
