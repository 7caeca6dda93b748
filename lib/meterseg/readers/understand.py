"""Work out a table's layout from its header and a sample. What they leave open is asked for."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from meterseg.config.input import InputSettings
from meterseg.errors import SettingsError
from meterseg.readers import words
from meterseg.readers.columns import find_column, listing
from meterseg.readers.convert import to_readings
from meterseg.readers.find_time import complete, find_dates, has_time_of_day
from meterseg.readers.find_values import (
    PLAIN_VALUE,
    find_decimal,
    named_columns,
    slot_columns,
    with_units,
)
from meterseg.readers.labels import direction_of
from meterseg.readers.layout import Label, Layout, Timing, ValueColumn
from meterseg.readers.readings import Readings
from meterseg.readers.sample import Sample, option
from meterseg.readers.tables import numbered
from meterseg.readers.text_cells import distinct, read_ids
from meterseg.readers.times import written_stamps

PLAIN_ID = "meter_id"

_MOST_CHANNELS = 12
_REPEATED_SHARE = 0.2


def understand(sample: Sample, settings: InputSettings, sibling: Layout | None = None) -> Layout:
    """`sibling` is the layout of other files of the input, which settles what this one can't."""
    id_column = _id_column(sample, settings)
    timing = find_dates(sample, settings, sibling.timing.order if sibling else None)
    layout = _with_values(sample, id_column, timing, settings)
    layout = _with_labels(sample, layout, settings)
    values = with_units(sample, list(layout.values), bool(layout.unit_column), settings)
    small = any(value.unit in ("W", "Wh") for value in values)
    decimal = find_decimal(sample, [value.name for value in values], small, settings)
    layout = replace(layout, values=values, decimal=decimal)
    if sibling and _column_words(sibling) == _column_words(layout):
        if layout.timing.assumed or not (sibling.timing.assumed or layout.timing.period_minutes):
            marks = {"marks": sibling.timing.marks, "assumed": sibling.timing.assumed}
            layout = replace(layout, timing=replace(layout.timing, **marks))  # type: ignore[arg-type]
        return replace(layout, cumulative=sibling.cumulative)
    everything = settings.model_copy(update={"start": None, "end": None})
    rows = numbered(sample.table, None)
    readings = to_readings(rows, layout, everything, sample.origin, sample.files)
    if not (layout.id_column or settings.id_from or layout.shape == "meter_columns"):
        _refuse_mixed_meters(readings, sample)
    if settings.cumulative is not None or not sample.representative:
        return replace(layout, cumulative=bool(settings.cumulative))
    return replace(layout, cumulative=_counts_up(readings, layout, sample))


def _column_words(layout: Layout) -> set[str]:
    names = layout.timing.columns if layout.shape == "meter_columns" else layout.columns
    return set(map(words.squashed, names))


def _id_column(sample: Sample, settings: InputSettings) -> str | None:
    if settings.meter_columns or settings.id_from:
        return None
    if settings.id_column != PLAIN_ID:
        return sample.require(settings.id_column, "id_column")[0]
    name = words.best(sample.names, "id")
    if name and words.squashed(name) == "id" and len(sample.cells(name)) == len(sample.table) > 1:
        dates = sample.holding("dates")
        if dates and len(sample.cells(dates[0], 2)) > 1:  # it numbers the rows
            return None
    return name


def _with_values(
    sample: Sample, id_column: str | None, timing: Timing, settings: InputSettings
) -> Layout:
    def numeric(timing: Timing) -> list[str]:
        taken = (id_column, *timing.columns, settings.channel_column, settings.revision_column)
        return [
            name
            for name in sample.holding("numbers", "nothing")
            if name.strip() and name not in taken and not name.startswith(("__", "Unnamed: "))
        ]

    named = settings.value_column != PLAIN_VALUE or find_column(sample.names, PLAIN_VALUE)
    may_be_days = len(sample.names) > 23 and not (timing.clock or settings.meter_columns)
    if may_be_days and not has_time_of_day(sample, timing) and not sample.holding("clocks"):
        slots = slot_columns(sample, numeric(timing), settings)
        if slots and settings.value_column == PLAIN_VALUE:
            timing = replace(timing, period_minutes=slots[1], marks=slots[2])
            return Layout("day_rows", id_column, timing, tuple(slots[0]))
    timing = complete(sample, timing, settings)
    names = numeric(timing)
    if settings.meter_columns:
        return Layout("meter_columns", None, timing, _meters(sample, names))
    # Headers such as MT_001 or 70412 name meters.
    id_like = [
        n for n in names if any(map(str.isdigit, n)) and not words.has(n, "import", "export")
    ]
    may_be_meters = not (named or id_column or settings.meter_columns is False)
    many = len(names) > (3 if any(map(words.unit_in, names)) else 1)
    if may_be_meters and many and len(id_like) >= 0.75 * len(names):
        return Layout("meter_columns", None, timing, _meters(sample, names))
    values = named_columns(sample, names, settings)
    others = [name for name in names if sample.content(name) == "numbers"]
    if not values and len(others) == 1 and not words.has(others[0], "not_value"):
        values = [ValueColumn(others[0])]
    if not values:
        error = sample.lacks("column of readings", "value_column", PLAIN_VALUE)
        hint = f" If each is a meter, add {option('meter_columns', 'true')}." * may_be_meters
        raise type(error)(f"{error}{hint}")
    return Layout("long", id_column, timing, tuple(values))


def _meters(sample: Sample, names: list[str]) -> tuple[ValueColumn, ...]:
    meters = [name for name in names if not words.is_one(name.split("(")[0], "total")]
    if not meters:
        raise sample.lacks("column of readings", "value_column")
    return tuple(map(ValueColumn, meters))


def _with_labels(sample: Sample, layout: Layout, settings: InputSettings) -> Layout:
    def chosen(setting: str, found: str | None) -> str | None:
        wanted = getattr(settings, setting)
        return found if wanted is None else sample.require(wanted, setting)[0] if wanted else None

    taken = set(layout.columns)
    free = [name for name in sample.names if name not in taken and name.strip()]
    texts = [name for name in free if sample.content(name) in ("text", "nothing")]
    units = [name for name in texts if words.has(name, "unit") and _names_units(sample, name)]
    flags = [name for name in free if words.has(name, "quality")]
    flags = [name for name in flags if name in texts or words.is_one(name, "quality")]
    told = [
        name for name in flags if any(words.has(c, "estimated") for c in sample.cells(name, 20))
    ]
    layout = replace(
        layout,
        unit_column=next(iter(units), None),
        quality_column=chosen("quality_column", next(iter(told or flags), None)),
        revision_column=chosen("revision_column", words.best(free, "revision")),
    )
    if layout.unit_column:
        powers = {words.is_power(u) for u in map(words.as_unit, sample.cells(units[0], 50)) if u}
        layout = replace(layout, skips_power=len(powers) == 2)
    free = [name for name in free if name not in layout.columns and name not in flags]
    return replace(
        layout, labels=_labels(sample, layout, free, chosen("channel_column", None), settings)
    )


def _names_units(sample: Sample, name: str) -> bool:
    cells = sample.cells(name, 50)
    return any(words.as_unit(cell) or direction_of(cell) == "other" for cell in cells) or (
        not len(sample.table) and words.is_one(name, "unit")
    )


def _labels(
    sample: Sample, layout: Layout, free: list[str], named: str | None, settings: InputSettings
) -> tuple[Label, ...]:
    """A column separates channels if its header says so, or if it tells repeated stamps apart."""
    candidates = [
        name
        for name in free
        if words.has(name, "channel", "kind")
        or sample.content(name) == "text"
        or not layout.id_column
    ]
    candidates = [name for name in candidates if sample.content(name) not in ("dates", "bytes")]
    if not (candidates or named):
        return ()
    keys = _row_keys(sample, layout)
    labels = [Label(named, True)] if named else []
    if named:
        keys = _refined(keys, sample.table[named])
    seeks = settings.channel_column is None
    for name in sorted(candidates, key=lambda name: not words.has(name, "channel", "kind")):
        if name == named:
            continue
        count = len(sample.cells(name, _MOST_CHANNELS + 1))
        finer = _refined(keys, sample.table[name])
        splits = finer.max(initial=0) - keys.max(initial=0) > _REPEATED_SHARE * len(keys)
        declared = words.has(name, "channel") and 1 < count <= _MOST_CHANNELS
        known = all(map(direction_of, sample.cells(name, _MOST_CHANNELS)))
        if splits and not layout.id_column and not (known or words.has(name, "channel", "kind")):
            if layout.shape != "meter_columns" and not settings.id_from:
                raise SettingsError(
                    f"The stamps in {sample.origin} repeat, and no header is known to name the "
                    f"meter. Name its column, as in {option('id_column', name)}."
                )
        elif seeks and (declared or (splits and count <= _MOST_CHANNELS)):
            labels.append(Label(name, True))
            keys = finer
        elif words.has(name, "channel", "kind") or (known and count and sample.is_text(name)):
            labels.append(Label(name, False))
    return tuple(labels)


def _row_keys(sample: Sample, layout: Layout) -> np.ndarray:
    """Equal for rows that would be repeats of each other."""
    table = sample.table
    stamps = written_stamps(table, layout.timing, sample.origin)
    keys = _refined(np.zeros(len(table), np.int64), pa.array(stamps.seconds))
    if layout.id_column:
        ids, codes = read_ids(table[layout.id_column])
        keys = _refined(keys, ids.take(codes))
    for name in (*layout.timing.clock, layout.revision_column, layout.unit_column):
        keys = _refined(keys, table[name]) if name else keys
    return _refined(keys, sample.files)


def _refined(keys: np.ndarray, column: pa.ChunkedArray | pa.Array) -> np.ndarray:
    return np.unique(keys << 32 | distinct(column)[1], return_inverse=True)[1]


def _refuse_mixed_meters(readings: Readings, sample: Sample) -> None:
    """One meter has one value at a stamp, but for an autumn hour and a few corrections."""
    readings = readings.where(np.isfinite(readings.kwh))
    keys = readings.codes.astype(np.int64)
    for column in (readings.seconds, readings.tags["channel"], readings.tags.get("revision", 0)):
        keys = _refined(keys, pa.array(np.broadcast_to(column, len(keys))))
    stamps = keys.max(initial=0)
    values = _refined(keys, pa.array(readings.kwh)).max(initial=0)
    if values - stamps > max(_REPEATED_SHARE * values, 12):
        raise SettingsError(
            f"The stamps in {sample.origin} repeat, and no column is known to name the meter. "
            f"Name it with {option('id_column', 'NAME')}, or add {option('id_from', 'file')} if "
            f"the file is one meter's. Its columns are: {listing(sample.names)}."
        )


def _counts_up(readings: Readings, layout: Layout, sample: Sample) -> bool:
    """Energy per interval falls about as often as it rises. A register all but never falls."""
    if any(words.is_power(value.unit) for value in layout.values):
        return False
    readings = readings.where(np.isfinite(readings.kwh) & (readings.kwh != 0))
    channel = np.broadcast_to(readings.tags.get("channel", 0), len(readings))
    order = np.lexsort((readings.kwh, readings.seconds, channel, readings.codes))
    series = readings.codes[order].astype(np.int64) << 32 | channel[order]
    # The lowest value of each stamp, since the two autumn hours would seem to alternate.
    lowest = (np.diff(series, prepend=-1) != 0) | (np.diff(readings.seconds[order], prepend=0) != 0)
    pairs, kwh = np.diff(series[lowest]) == 0, readings.kwh[order][lowest]
    steps, levels = np.diff(kwh)[pairs], kwh[1:][pairs]
    rises = steps[steps > 0]
    if not len(rises):
        return False
    # A drop of hundreds of steps at once is a rollover or a new meter, unless drops are common.
    falls = int((steps < 0).sum())
    if falls <= 0.1 * len(rises) + 1:
        falls -= int((steps < -200 * np.median(rises)).sum())
    named = all(words.has(value.name, "cumulative") for value in layout.values)
    if falls > 0.1 * len(rises) + named:
        return False
    varied = len(np.unique(np.round(rises / np.median(rises), 1))) > 3
    high = (
        len(rises) >= min(20, max(3, len(steps) / 3)) and np.median(levels[steps > 0] / rises) > 200
    )
    if named or (high and (varied or not find_column(sample.names, PLAIN_VALUE))):
        return True
    if not varied or len(rises) < 20:
        return False
    if falls > 0.005 * len(rises):
        raise SettingsError(
            f"The values in {sample.origin} nearly always rise, as a register's do. Add "
            f"{option('cumulative', 'true')} if they are running totals, or "
            f"{option('cumulative', 'false')} if each is one interval's."
        )
    return True
