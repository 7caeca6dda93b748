"""Cells to dates and times, however they are spelled."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.block import DAY_SECONDS
from meterseg.errors import SettingsError
from meterseg.readers import clock, words
from meterseg.readers.clock import NO_OFFSET
from meterseg.readers.text_cells import Column, distinct, folded, is_text, mask

UTC = NO_OFFSET + 1  # as an offset: the stamp is an instant, not a wall clock

_ZONE = r"(?: ?(?P<zone>[a-z]{1,4})? ?(?:(?P<sign>[-+])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?)"
_TIME = (
    r"(?P<h>\d\d?)(?:[:.h] ?(?P<m>\d\d)(?:[:.](?P<s>\d\d)(?:[.,]\d+)?)?| ?(?P<whole>[ap])\.?m\.?)"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?: - \d\d?:\d\d(?::\d\d)?)?"
)
_STAMP = (
    r"^(?:[a-z]{2,10}[.,]* )??(?P<a>\d{1,4}|[a-zäéû]{3,10})(?:st|nd|rd|th)?[-/. 年]+"
    r"(?P<b>\d\d?|[a-zäéû]{3,10})(?:st|nd|rd|th)?[-/., 月]+(?P<c>\d{4}|\d\d?)日?"
    rf"(?:[t ,_:-]*?[t _:] *{_TIME})?{_ZONE}$"
)
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _]?(\d\d):?(\d\d):?(\d\d)?($|[ z+-].*)"
_RANGE = r"(\d:\d\d) ?(?:-|\x{2013}|to) ?(\d\d?:\d\d(?::\d\d)?)$"
LOOKS_DATED = re.compile(r"(?!\d\d?\.\d\d?\.\d$)" + _STAMP)  # 1.8.0 is a register's OBIS code
LOOKS_CLOCKED = re.compile(r"\d\d?(:\d\d|h\d\d| ?[ap]m).{0,16}")

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_UTC_NAMES = {"UTC", "Etc/UTC", "Z", "+00:00", "GMT"}
_SERIAL_OF_1970 = 25_569  # spreadsheets count days from 1899-12-30


@dataclass(frozen=True)
class Stamps:
    seconds: np.ndarray  # on the clock as written
    offsets: np.ndarray | int = NO_OFFSET  # minutes from UTC, NO_OFFSET or UTC
    bad: np.ndarray | None = None  # empty or unreadable

    def take(self, rows: np.ndarray) -> "Stamps":
        offsets = self.offsets
        if isinstance(offsets, np.ndarray):
            offsets = int(offsets[0]) if len(np.unique(offsets)) == 1 else offsets[rows]
        bad = self.bad[rows] if self.bad is not None and self.bad.any() else None
        return Stamps(self.seconds[rows], offsets, bad)

    @property
    def readable(self) -> np.ndarray:
        return np.ones(len(self.seconds), bool) if self.bad is None else ~self.bad


def read_stamps(column: Column, order: str | None, origin: str) -> Stamps:
    """`order` says how to read 01/02/2024. Without it, a cell like that stops the job."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    if pa.types.is_timestamp(column.type):
        return _typed(column)
    cells, rows = distinct(column)
    text = _as_text(cells)
    if order:
        return _parse(text, order).take(rows)
    day_first, month_first = _parse(text, "dmy"), _parse(text, "mdy")
    differ = day_first.readable & month_first.readable & (day_first.seconds != month_first.seconds)
    if differ.any():
        raise unknown_order(text[int(differ.argmax())].as_py(), ["dmy", "mdy"], origin)
    chosen = np.where(day_first.readable, day_first.seconds, month_first.seconds)
    return Stamps(chosen, day_first.offsets, ~(day_first.readable | month_first.readable)).take(
        rows
    )


def read_clock(column: Column) -> Stamps:
    """Times of day, as seconds from midnight. A range gives its start."""
    cells, rows = distinct(column)
    if pa.types.is_time(cells.type):
        cells = cells.cast(pa.string())
    text = pc.replace_substring_regex(_as_text(cells), _RANGE, r"\1")
    text = pc.replace_substring_regex(text, r"^(\d{1,4})$", r"000\1")  # 30 is 00:30
    text = pc.replace_substring_regex(text, r"^0*(\d\d)(\d\d)$", r"\1:\2")
    parts = _Parts(text, f"^{_TIME}{_ZONE}$")
    seconds, offsets, valid = _time_of_day(parts)
    return Stamps(seconds, offsets, ~valid).take(rows)


def possible_orders(column: Column) -> list[str]:
    """The orders under which the most cells are dates. Empty if the order makes no difference."""
    if not is_text(column.type):
        return []
    text = _as_text(distinct(column)[0])
    read = {order: _parse(text, order) for order in ("dmy", "mdy", "ymd")}
    most = max(stamps.readable.sum() for stamps in read.values())
    seconds = {
        order: stamps.seconds[stamps.readable]
        for order, stamps in read.items()
        if stamps.readable.sum() == most
    }
    if len(seconds) == 3 and len({each.tobytes() for each in seconds.values()}) == 1:
        return []
    if len(seconds) > 1 and "ymd" in seconds:
        # Any 18/02/20 is also a date in 2018, but read so, days in a row become years in a row.
        spans = {order: np.ptp(each) for order, each in seconds.items()}
        if not any(span > spans["ymd"] for span in spans.values()):
            del seconds["ymd"]
    dotted = pc.any(pc.match_substring_regex(text, r"^\d\d?\.\d\d?\.\d")).as_py()
    return [order for order in seconds if not (dotted and order == "mdy" and "dmy" in seconds)]


def unknown_order(cell: str, orders: list[str], origin: str) -> SettingsError:
    firsts = {"dmy": "day", "mdy": "month", "ymd": "year"}
    choices = " or ".join(f"--set input.date_order={o} ({firsts[o]} first)" for o in orders)
    return SettingsError(f"Dates such as '{cell}' in {origin} can be read two ways. Add {choices}.")


def _typed(column: Column) -> Stamps:
    ticks, bad = column.cast(pa.int64()), None
    if ticks.null_count:
        ticks, bad = ticks.fill_null(0), mask(ticks.is_null())
    seconds = ticks.to_numpy()
    if column.type.unit != "s":
        seconds = seconds // _TICKS_PER_SECOND[column.type.unit]
    if column.type.tz is None or column.type.tz in _UTC_NAMES:
        return Stamps(seconds, UTC if column.type.tz else NO_OFFSET, bad)
    return Stamps(*clock.wall_clock(seconds, column.type.tz), bad)


def _as_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):  # Arrow would write large ones with an exponent
        cells = pa.array([f"{x:.8f}".rstrip("0").rstrip(".") if x else "" for x in cells.tolist()])
    return folded(cells)


class _Parts:
    """The named groups of a pattern, for many cells at once."""

    def __init__(self, text: pa.Array, pattern: str) -> None:
        self.groups = pc.extract_regex(text, pattern)
        self.matched = mask(self.groups.is_valid())

    def each(self, name: str, read: Callable[[str], int]) -> np.ndarray:
        cells, rows = distinct(pc.struct_field(self.groups, name))
        return np.array([read(cell or "") for cell in cells.to_pylist()], np.int64)[rows]

    def number(self, name: str) -> np.ndarray:
        return self.each(name, lambda cell: int(cell) if cell.isdigit() else _month(cell))


def _month(name: str) -> int:
    starts = (tuple(spellings) for spellings in words.MONTHS)
    return next((n for n, own in enumerate(starts, 1) if words.plain(name).startswith(own)), 0)


def _parse(text: pa.Array, order: str) -> Stamps:
    spelled = pc.replace_substring_regex(text, r"(:\d\d) (-|to) \d+[-/.]\d+[-/.].*", r"\1")
    spelled = pc.replace_substring_regex(spelled, _COMPACT, r"\1-\2-\3 \4:\5\7")
    spelled = pc.replace_substring_regex(spelled, r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3")
    spelled = pc.replace_substring_regex(
        spelled, r"^(20\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:00"
    )
    spelled = pc.replace_substring_regex(spelled, r"^(\d\d)([a-z]{3})(\d\d)", r"\1 \2 \3")
    parts = _Parts(spelled, _STAMP)
    days, is_date = _date(parts, order)
    seconds, offsets, is_time = _time_of_day(parts)
    seconds += days * DAY_SECONDS
    readable = is_date & is_time
    counted = mask(pc.match_substring_regex(text, r"^(\d{5}|1\d{9}(\d{3}){0,3})([.,]\d+)?$"))
    if counted.any():
        count = pc.replace_substring(text.filter(counted), ",", ".").cast(pa.float64()).to_numpy()
        epoch = count / 1000 ** ((np.log10(count.clip(min=1e8)) - 8) // 3)
        seconds[counted] = np.rint(
            np.where(count < 1e5, (count - _SERIAL_OF_1970) * DAY_SECONDS, epoch)
        )
        offsets[counted] = np.where(count < 1e5, NO_OFFSET, UTC)
    return Stamps(seconds, offsets, ~(readable | counted))


def _date(parts: _Parts, order: str) -> tuple[np.ndarray, np.ndarray]:
    a, b, c = (parts.number(name) for name in "abc")
    a_named, b_named = (parts.each(name, str.isalpha) > 0 for name in "ab")
    a_long, c_long = (parts.each(name, len) == 4 for name in "ac")
    year_first = ~a_named & (a_long | ((order == "ymd") & ~c_long & ~b_named))
    month_first = a_named | ((order == "mdy") & ~b_named & ~year_first)
    year = np.where(year_first, a, c)
    year += np.select([year < 70, year < 100], [2000, 1900])
    month = np.where(month_first, a, b)
    day = np.select([year_first, month_first], [c, b], a)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1)
    valid = (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == months)
    in_order = year_first | a_named | b_named | (order != "ymd")
    return dates.astype(np.int64), parts.matched & valid & in_order


def _time_of_day(parts: _Parts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    hour, minute, second = (parts.number(name) for name in "hms")
    half = sum(parts.each(name, lambda cell: " ap".find(cell)) for name in ("half", "whole"))
    hour = np.where((half > 0) & (hour <= 12), hour % 12 + 12 * (half == 2), hour)
    seconds = hour * 3600 + minute * 60 + second
    known = {"": NO_OFFSET, "z": UTC, "utc": UTC} | words.ZONES
    named = parts.each("zone", lambda cell: known.get(cell, -1))
    sign = parts.each("sign", lambda cell: {"+": 1, "-": -1}.get(cell, 0))
    minutes = parts.number("zh") * 60 + parts.number("zm")
    # In 13:00-13:30 the second time is the interval's end, and no offset.
    ahead = (minutes - seconds // 60)[sign < 0] % 1_440
    if len(np.unique(minutes[sign < 0])) > 2 and ((ahead > 0) & (ahead <= 60)).all():
        sign, minutes = 0 * sign, 0 * minutes
    offsets = np.where(sign != 0, sign * minutes, named).astype(np.int16)
    valid = (seconds <= DAY_SECONDS) & (minute < 60) & (second < 60) & (minutes <= 14 * 60)
    return seconds, offsets, parts.matched & valid & (named != -1)
