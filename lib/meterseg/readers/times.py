"""From a table's time columns to the local wall clock."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.block import DAY_SECONDS
from meterseg.errors import SettingsError
from meterseg.readers import clock
from meterseg.readers.clock import NO_OFFSET
from meterseg.readers.layout import Timing
from meterseg.readers.numbers import read_numbers
from meterseg.readers.readings import BY_POSITION, HOUR_LATER, Tag
from meterseg.readers.stamps import UTC, Stamps, read_clock, read_stamps
from meterseg.readers.text_cells import trimmed


def written_stamps(table: pa.Table, timing: Timing, origin: str) -> Stamps:
    """Each row's stamp as it is written. With numbered periods, that is its date alone."""
    dates = [table[name] for name in timing.dates]
    stamps = read_stamps(_joined(dates, "-"), timing.order, origin)
    if not timing.clock or timing.period_minutes:
        return stamps
    times = read_clock(_joined([table[name] for name in timing.clock], ":"))
    seconds = stamps.seconds // DAY_SECONDS * DAY_SECONDS + times.seconds
    bad = ~(stamps.readable & times.readable)
    return Stamps(seconds, times.offsets, bad if bad.any() else None)


def on_wall_clock(stamps: Stamps, timing: Timing, zone: str | None, origin: str) -> Stamps:
    """Instants become local stamps. Other stamps keep the clock that they were written in."""
    offsets = stamps.offsets
    instant = (offsets == UTC) | ((offsets == NO_OFFSET) & timing.utc)
    if zone or not timing.zero_is_local:
        instant |= offsets == 0
    if not np.any(instant):
        return stamps
    seconds, minutes = clock.wall_clock(stamps.seconds, zone_for_utc(zone, origin))
    if np.all(instant):
        return Stamps(seconds, minutes, stamps.bad)
    return Stamps(
        np.where(instant, seconds, stamps.seconds), np.where(instant, minutes, offsets), stamps.bad
    )


def zone_for_utc(zone: str | None, origin: str) -> str:
    if zone is None:
        raise SettingsError(
            f"The stamps in {origin} are UTC instants, and load shapes need the local clock. "
            "Add the meters' zone, such as --timezone Europe/Zurich."
        )
    return zone


def period_starts(table: pa.Table, timing: Timing) -> tuple[np.ndarray, np.ndarray]:
    """Seconds from midnight to each numbered period, and which numbers are no period's."""
    index = read_numbers(table[timing.clock[0]])[0] - (timing.marks != "start")
    seconds = index * (timing.period_minutes * 60)
    good = (index == np.floor(index)) & (seconds >= 0) & (seconds < DAY_SECONDS + 3_600)
    return np.where(good, seconds, 0).astype(np.int64), ~good


def by_position(
    midnights: np.ndarray, elapsed: np.ndarray, used: np.ndarray, zone: str | None, origin: str
) -> tuple[np.ndarray, Tag, np.ndarray]:
    """Time values by their place in the day. Returns their stamps, their `kind`, and which of
    them lie past the end of their day. `used` marks the values that are neither empty nor 0."""
    late = elapsed >= DAY_SECONDS
    if zone is None:
        if (late & used).any():
            raise SettingsError(
                f"{origin} has a day of 25 hours. Add the meters' zone, such as "
                "--timezone Europe/Zurich, so that its hours get their right times."
            )
        return midnights + elapsed, 0, late
    days = midnights // DAY_SECONDS
    leaps = clock.leap_on(days, zone)[0]
    if not leaps.any():
        return midnights + elapsed, 0, late
    kind = (BY_POSITION * (leaps != 0) + HOUR_LATER * late).astype(np.uint8)
    return midnights + elapsed - 3_600 * late, kind, late & (leaps >= 0)


def _joined(columns: list[pa.ChunkedArray], separator: str) -> pa.ChunkedArray | pa.Array:
    if len(columns) == 1:
        return columns[0]
    parts = (pc.utf8_lpad(trimmed(column.combine_chunks()), 2, "0") for column in columns)
    return pc.binary_join_element_wise(*parts, separator)
