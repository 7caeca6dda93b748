"""The cleaning steps, in order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from meterseg.block import ESTIMATED, INTERPOLATED, MISSING, STUCK, MeterBlock, count_in
from meterseg.cleaning.calendar import is_rest_day
from meterseg.cleaning.clock_change import repeated_night_hours
from meterseg.cleaning.gaps import fill_gaps
from meterseg.cleaning.grid import to_grid
from meterseg.cleaning.impossible import find_impossible
from meterseg.cleaning.interval import find_intervals
from meterseg.cleaning.repeats import Series, resolve_repeats
from meterseg.cleaning.series import unpack
from meterseg.config import Settings
from meterseg.tally import Tally, counts, fixed

_COUNTED = (
    "readings",
    "repeated_readings",
    "conflicting_readings",
    "impossible_readings",
    "stray_stamps",
    "filled_values",
    "stuck_values",
)


@dataclass(frozen=True)
class Cleaned:
    block: MeterBlock
    quality: pa.Table  # one row per meter of the block
    tally: Tally
    audit: pa.Table | None = None  # rows for the run's `readings` table, where that is asked for


def clean(runs: pa.Table, settings: Settings) -> Iterator[Cleaned]:
    """`runs` must hold every run of each of its meters."""
    for raw in unpack(runs):
        intervals = find_intervals(raw.offsets, raw.seconds)
        series = resolve_repeats(raw, find_impossible(raw, intervals, settings.cleaning.max_kw))
        block = to_grid(raw.ids, series, intervals, settings.cleaning.valid_day_share)
        rest = is_rest_day(block.days, settings.calendar)
        fill_gaps(block, rest, settings.cleaning.interpolate_minutes)
        quality = _quality(block, series)
        tally = {
            "meters": len(block),
            **{name: int(quality[name].to_numpy().sum()) for name in _COUNTED},
            "import_kwh": int(fixed(series.totals["import_kwh"]).sum()),
            "export_kwh": int(fixed(series.totals["export_kwh"]).sum()),
            "meters_by_interval": counts(intervals),
            "meters_by_day": counts(block.days),
            "repeated_hours": repeated_night_hours(raw, intervals),
        }
        yield Cleaned(block, quality, tally)


def _quality(block: MeterBlock, series: Series) -> pa.Table:
    offsets = block.meter_value_offsets

    def flagged(bits: int) -> np.ndarray:
        return count_in(offsets, block.flags & bits != 0)

    estimated = flagged(INTERPOLATED | ESTIMATED)
    present = np.diff(offsets) - flagged(MISSING) + estimated
    return pa.table(
        {
            "meter_id": block.ids,
            "interval_minutes": pa.array(block.interval_minutes, mask=block.interval_minutes == 0),
            **series.totals,
            "estimated_share": estimated / present.clip(min=1),
            "filled_values": estimated,
            "stuck_values": flagged(STUCK),
            "valid_days": count_in(block.day_offsets, block.valid),
        }
    )
