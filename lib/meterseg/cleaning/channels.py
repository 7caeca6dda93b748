"""A meter's import, export and tariff series are cleaned apart, and then put together."""

from dataclasses import dataclass, replace

import numpy as np

from meterseg.block import IMPOSSIBLE, MISSING, REPEATED_HOUR, count_in, offsets_of, owners
from meterseg.cleaning.interval import find_intervals, fits_grid
from meterseg.cleaning.repeats import Series
from meterseg.cleaning.series import METER_SHIFT, RawSeries
from meterseg.readers.readings import EXPORT

_TELLING_READINGS = 24


@dataclass(frozen=True)
class Channels:
    raw: RawSeries  # with one series per channel, in place of one per meter
    meter: np.ndarray  # of each channel
    exports: np.ndarray
    meter_intervals: np.ndarray

    @property
    def import_meters(self) -> np.ndarray:
        return np.bincount(self.meter, ~self.exports, len(self.meter_intervals)) > 0


def split_channels(raw: RawSeries) -> Channels:
    intervals = find_intervals(raw.offsets, raw.seconds)
    meters = np.arange(len(raw.ids))
    if not raw.tags["channel"].any():
        return Channels(raw, meters, np.zeros(len(meters), bool), intervals)
    keys = owners(raw.offsets) << 32 | raw.tag("channel")
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    distinct = keys[order[firsts]]
    meter = distinct >> 32
    apart = replace(
        raw,
        ids=raw.ids.take(meter),
        offsets=np.append(firsts, len(keys)),
        seconds=raw.seconds[order],
        kwh=raw.kwh[order],
        run=raw.run[order],
    )
    # Fine readings can be added up, and coarse ones can't be taken apart.
    own = find_intervals(apart.offsets, apart.seconds)
    telling = fits_grid(own) & (np.diff(apart.offsets) >= _TELLING_READINGS)
    np.maximum.at(intervals, meter[telling], own[telling])
    return Channels(apart, meter, distinct & EXPORT > 0, intervals)


def merge_channels(series: Series, channels: Channels) -> Series:
    meters = len(channels.meter_intervals)
    if len(channels.meter) == meters and not channels.exports.any():
        return series
    channel = owners(series.offsets)
    keys = channels.meter[channel] << METER_SHIFT | series.seconds
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    stamp_meter = keys[order[firsts]] >> METER_SHIFT

    def over_channels(operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation.reduceat(values[order], firsts)

    exports, present = channels.exports[channel], series.flags & MISSING == 0
    # Files write export with either sign.
    sold = over_channels(np.add, series.export_kwh + series.import_kwh * exports)
    bought = over_channels(np.add, series.import_kwh * ~exports)
    flags = over_channels(np.bitwise_or, series.flags & ~np.uint8(MISSING))
    # Some files have a row only for the direction in which energy flowed.
    only_exports = ~over_channels(np.logical_or, ~exports) & over_channels(np.logical_or, present)
    only_exports &= (sold > 0) | ~channels.import_meters[stamp_meter]
    measured = over_channels(np.logical_or, present & ~exports) | only_exports
    lost = over_channels(np.logical_or, ~exports & (series.flags & IMPOSSIBLE > 0))
    flags |= np.uint8(MISSING) * (~measured | lost)

    offsets = offsets_of(np.bincount(stamp_meter, minlength=meters))
    own = dict(series.totals)
    own["export_kwh"] = own["export_kwh"] + own["import_kwh"] * channels.exports
    own["import_kwh"] = own["import_kwh"] * ~channels.exports
    totals = {
        name: np.bincount(channels.meter, values, meters).astype(values.dtype)
        for name, values in own.items()
    }
    rows = order[firsts]
    # Export at a finer interval than import adds no readings of its own.
    step = channels.meter_intervals.clip(min=1)[stamp_meter] * 60
    counted = measured & ~(only_exports & ((series.seconds[rows] + 30) % step > 60))
    twice = counted & (flags & REPEATED_HOUR > 0)
    totals["readings"] = count_in(offsets, counted) + count_in(offsets, twice)
    return Series(
        offsets, series.seconds[rows], bought, sold, flags, series.offset_minutes[rows], totals
    )
