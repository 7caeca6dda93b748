"""Find the columns that say when a reading was taken, and what their stamps mean."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from meterseg.block import DAY_SECONDS
from meterseg.config.input import InputSettings
from meterseg.errors import DataError, SettingsError
from meterseg.readers import clock, words
from meterseg.readers.columns import find_column, listing
from meterseg.readers.layout import Timing
from meterseg.readers.numbers import read_numbers
from meterseg.readers.sample import Sample, option
from meterseg.readers.stamps import UTC, Stamps, possible_orders, read_stamps, unknown_order
from meterseg.readers.text_cells import folded
from meterseg.readers.times import written_stamps

PLAIN_TIME = "ts"

_MOST_PERIODS = 300


def find_dates(sample: Sample, settings: InputSettings, usual_order: str | None) -> Timing:
    """The columns of dates, and the time of day if the settings name one."""
    if settings.time_column != PLAIN_TIME or find_column(sample.names, PLAIN_TIME):
        named = sample.require(settings.time_column, "time_column")
        count = 3 if len(named) >= 3 else 1
        timing = Timing(tuple(named[:count]), tuple(named[count:]))
    else:
        timing = Timing(_date_columns(sample))
    order = settings.date_order
    if order is None and len(timing.dates) == 1:
        column = sample.table[timing.dates[0]]
        orders = possible_orders(column)
        if usual_order in orders:
            orders = [usual_order]
        if len(orders) > 1:
            cells = folded(column.combine_chunks())
            one, other = (read_stamps(cells, each, sample.origin).seconds for each in orders[:2])
            if (one != other).any():
                raise unknown_order(
                    cells[int((one != other).argmax())].as_py(), orders, sample.origin
                )
        order = orders[0] if len(orders) == 1 else None  # type: ignore[assignment]
    return replace(timing, order=order or usual_order)


def has_time_of_day(sample: Sample, timing: Timing) -> bool:
    return len(np.unique(_readable(sample, timing).seconds % DAY_SECONDS)) > 2


def complete(sample: Sample, timing: Timing, settings: InputSettings) -> Timing:
    """Add the time of day, and whether it marks the interval's start or end."""
    is_plain = words.squashed(timing.dates[0]) == PLAIN_TIME
    if not timing.clock and not (_readable(sample, timing).seconds % DAY_SECONDS).any():
        clocks = _clock_columns(sample, timing)
        # The first rows of a large fleet, sorted by time, may all be midnight's.
        if any(len(sample.cells(name, 2)) > 1 for name in clocks) or _lacks_times(sample, timing):
            timing = replace(timing, clock=clocks)
    if len(timing.clock) == 1 and sample.content(timing.clock[0]) == "numbers":
        timing = _numbered(sample, timing, settings)
    stamps = _readable(sample, timing)
    offsets = np.atleast_1d(stamps.offsets)
    timing = replace(
        timing,
        utc=any(words.has(name, "utc") and "+" not in name for name in timing.columns),
        zero_is_local=bool((clock.is_known(offsets) & (offsets != UTC) & (offsets != 0)).any()),
    )
    if timing.period_minutes:
        return timing
    marks = settings.stamps or _stated_marks(sample, timing)
    if marks is None and is_plain:
        marks = "start"
    if settings.stamps is None and not is_plain and marks != "start":
        marks = _shown_marks(stamps.seconds, marks)
    return replace(timing, marks=marks or "start", assumed=marks is None)


def _lacks_times(sample: Sample, timing: Timing) -> bool:
    return not any(":" in cell for cell in sample.cells(timing.dates[0], 5))


def _readable(sample: Sample, timing: Timing) -> Stamps:
    stamps = written_stamps(sample.table, timing, sample.origin)
    if len(sample.table) and not stamps.readable.any():
        cells = [cell for name in timing.columns for cell in sample.cells(name, 1)]
        if cells:
            raise DataError(
                f"Stamps such as '{' '.join(cells)[:40]}' in {sample.origin} can't be read. Write "
                f"them as 2024-01-31 23:30, or name another column with "
                f"{option('time_column', 'NAME')}."
            )
    return stamps.take(np.flatnonzero(stamps.readable))


def _date_columns(sample: Sample) -> tuple[str, ...]:
    def holds_dates(name: str) -> bool:
        if words.has(name, "bookkeeping") or words.is_one(name, "revision"):
            return False
        if sample.content(name) != "numbers" or (name and not words.has(name, "time")):
            return sample.content(name) == "dates"
        if words.unit_in(name) or words.has(name, "import", "export", "cumulative"):
            return False  # the day tariff's register
        stamps = read_stamps(sample.table[name], "dmy", sample.origin)
        return 2 * (stamps.readable & (stamps.seconds > clock.EARLIEST_SECONDS)).sum() >= len(
            stamps.seconds
        )

    if dated := list(filter(holds_dates, sample.names)):
        timed = (
            [name for name in dated if has_time_of_day(sample, Timing((name,), order="dmy"))]
            if len(dated) > 1
            else []
        )
        return (_one_of(timed or dated, sample),)
    parts = [words.best(sample.names, part) for part in ("year", "month", "day")]
    if None not in parts:
        return tuple(filter(None, parts))
    named = [name for name in sample.names if words.has(name, "time")]
    if unread := [name for name in named if sample.content(name) != "clocks"]:
        return (unread[0],)
    raise sample.lacks("column of dates", "time_column", PLAIN_TIME)


def _clock_columns(sample: Sample, timing: Timing) -> tuple[str, ...]:
    if clocks := sample.holding("clocks"):
        return (_one_of(clocks, sample),)
    numbers = [
        name
        for name in sample.holding("numbers")
        if name not in timing.dates and not words.unit_in(name) and not words.has(name, "value")
    ]
    hours = [name for name in numbers if words.has(name, "hour")]
    if hours and (minute := words.best(numbers, "minute")):
        return _one_of(hours, sample), minute
    periods = [n for n in numbers if words.has(n, "period") and len(sample.cells(n, 3)) > 2]
    return (_one_of(hours or periods, sample),) if hours or periods else ()


def _one_of(names: list[str], sample: Sample) -> str:
    for group, wanted in (
        ("start", True),
        ("end", False),
        ("local", True),
        ("utc", False),
        ("time", True),
    ):
        names = [name for name in names if words.has(name, group) == wanted] or names
    if any(not sample.table[name].equals(sample.table[names[0]]) for name in names):
        raise SettingsError(
            f"{sample.origin} has several columns of times: {listing(names)}. "
            f"Name the readings' own, as in {option('time_column', names[0])}."
        )
    return names[0]


def _numbered(sample: Sample, timing: Timing, settings: InputSettings) -> Timing:
    (name,) = timing.clock
    numbers = read_numbers(sample.table[name])[0]
    dated = written_stamps(sample.table, replace(timing, clock=()), sample.origin).readable
    numbers = numbers[dated & (numbers >= 0)]
    if not len(numbers) or np.mean(numbers > _MOST_PERIODS) > 0.1:  # 2330 is a time of day
        return timing
    numbers = numbers[numbers <= _MOST_PERIODS]
    minutes = settings.period_minutes or next(
        (m for m in (60, 30, 15, 10, 5) if -1 <= numbers.max() - 1_440 // m <= 60 // m), None
    )
    if minutes is None and words.has(name, "hour") and numbers.max() < 24:
        minutes = 60
    if minutes is None:
        raise SettingsError(
            f"The periods in '{name}' of {sample.origin} don't show their length. "
            f"Add it, as in {option('period_minutes', '30')}."
        )
    marks = settings.stamps or ("start" if numbers.min() == 0 else None)
    if marks is None and (numbers.max() >= 1_440 // minutes or words.has(name, "end")):
        marks = "end"
    if marks is None:
        raise SettingsError(
            f"'{name}' in {sample.origin} may count from 0 or from 1. Add "
            f"{option('stamps', 'start')} for 0 or {option('stamps', 'end')} for 1."
        )
    return replace(timing, period_minutes=minutes, marks=marks)


def _stated_marks(sample: Sample, timing: Timing) -> str | None:
    for marks in ("start", "end"):
        if any(words.has(name, marks) for name in timing.columns):
            return marks
    name = timing.columns[-1]
    if not sample.is_text(name):
        return None
    cells = folded(pc.unique(sample.table[name]))
    for marks, pattern in (("start", r"\d:\d\d ?- ?\d\d?:\d\d$"), ("end", r"(^|[ t])24:?00")):
        is_range = marks == "start"
        if (timing.clock or not is_range) and pc.any(
            pc.match_substring_regex(cells, pattern)
        ).as_py():
            return marks
    beside = (other for other in sample.holding("dates", "clocks") if other not in timing.columns)
    return "start" if any(words.has(other, "end") for other in beside) else None


def _shown_marks(seconds: np.ndarray, stated: str | None) -> str | None:
    """Exports cover whole days, so end stamps run from just after one midnight to another."""
    gaps = np.diff(np.unique(seconds))
    if len(gaps) < 2 or (step := int(np.median(gaps))) > 3_600:
        return stated
    midnights = np.flatnonzero(seconds[1:] % DAY_SECONDS == 0) + 1
    leaps = seconds[midnights] - seconds[midnights - 1]
    if len(leaps) and np.mean(leaps == step - DAY_SECONDS) > 0.5 and seconds[0] % DAY_SECONDS:
        return "end_same_date"
    first, last = seconds.min() % DAY_SECONDS, seconds.max() % DAY_SECONDS
    return stated or {(step, 0): "end", (0, DAY_SECONDS - step): "start"}.get((first, last))
