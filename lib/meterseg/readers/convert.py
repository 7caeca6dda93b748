"""Turn a table's rows into readings, as its layout says."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.block import DAY_SECONDS
from meterseg.config.input import InputSettings
from meterseg.readers import clock, labels, period, times, words
from meterseg.readers.clock import NO_OFFSET
from meterseg.readers.faults import Faults, id_faults, union, unreadable_rows
from meterseg.readers.find_values import unknown_decimal
from meterseg.readers.layout import Layout, ValueColumn
from meterseg.readers.numbers import EITHER_MARK, decimal_shown, read_numbers
from meterseg.readers.readings import (
    END_STAMPED,
    EXPORT,
    POWER,
    REGISTER,
    START_ASSUMED,
    UPSTREAM_ESTIMATE,
    Readings,
    Tag,
)
from meterseg.readers.tables import Request, Rows
from meterseg.readers.text_cells import Column, distinct, folded, is_text, mask, read_ids


def request_for(layout: Layout, settings: InputSettings) -> Request:
    dates = layout.timing.dates
    return Request(
        columns=layout.columns,
        ids=[layout.id_column] if layout.id_column else [],
        numbers=[value.name for value in layout.values],
        stamps=dates if len(dates) == 1 and layout.timing.order != "ymd" else (),
        decimal=layout.decimal or "point",
        spare=[value.name for value in layout.spare],
        mend=layout.mend,
        in_period=partial(period.may_overlap, settings=settings)
        if len(dates) == 1 and (settings.start or settings.end)
        else None,
    )


def to_readings(
    rows: Rows, layout: Layout, settings: InputSettings, origin: str, meter: Column | None = None
) -> Readings:
    """`meter` names each row's meter where no column does."""
    table, faults = rows.table, Faults()
    spare = [value for value in layout.spare if value.name in table.column_names]
    values = [*layout.values, *spare]
    grid = _Grid(len(table), len(values), by_row=layout.shape == "day_rows")

    if layout.shape == "meter_columns":
        ids, numbers = read_ids(pa.array([_meter_named(value.name) for value in values]))
        codes = grid.of_columns(numbers)
    else:
        ids, numbers = read_ids(table[layout.id_column] if layout.id_column else meter)
        faults |= id_faults(ids, numbers)
        codes = grid.of_rows(numbers)

    kwh, bad_cells = _numbers(table, values, layout, grid, origin)
    kwh, kind, left_out = _in_kilo(kwh, table, values, layout, grid, faults)
    seconds, tags, timing_kind, beyond = _when(
        table, values, layout, grid, kwh, settings, origin, faults
    )
    tags["kind"] = kind | timing_kind
    if layout.quality_column:
        flagged = labels.estimated(table[layout.quality_column], layout.quality_column, settings)
        tags["kind"] |= grid.of_rows(_uniform(flagged.astype(np.uint8) * UPSTREAM_ESTIMATE))
    tags["channel"] = grid.of_columns(_uniform(np.array([value.channel for value in values])))

    skipped = union(faults.values())
    # A row that is skipped anyway, such as a total's, must not raise a question about its labels.
    sound = table if skipped is None else _blanked(table, layout, skipped)
    if layout.revision_column:
        ranks = labels.revisions(sound[layout.revision_column], layout.timing.order, origin)
        tags["revision"] = grid.of_rows(ranks)
    if layout.labels:
        channel = np.asarray(labels.channels(sound, layout, settings, origin))
        left_out = union([left_out, channel == labels.LEFT_OUT])
        own, other = grid.of_rows(_uniform(channel.clip(min=0))), tags["channel"]
        tags["channel"] = (own ^ other) | ((own | other) & EXPORT)

    readings = Readings(ids, np.asarray(codes), seconds, kwh, tags)
    dropped = union([skipped, left_out])
    unwanted = union([None if dropped is None else np.asarray(grid.of_rows(dropped)), beyond])
    if unwanted is not None:
        readings = readings.where(~unwanted)
    faults["a value is not a number"] = grid.rows_with(bad_cells)
    if beyond is not None:
        faults["more values than its day has intervals"] = grid.rows_with(beyond & (kwh > 0))
    others = 0 if left_out is None else int(left_out.sum())
    unreadable, count = unreadable_rows(rows, faults, left_out, layout, origin)
    used = len(table) + len(rows.broken) - others
    tally = {"rows": used, "left_out_rows": others, "unreadable_rows": count}
    return period.within(replace(readings, tally=tally, unreadable=unreadable), settings)


class _Grid:
    """The order in which the cells of several value columns become one list of readings.

    It follows time, so that the readings pack into long runs.
    """

    def __init__(self, rows: int, columns: int, by_row: bool) -> None:
        self.rows, self.columns, self.by_row = rows, columns, by_row

    def of_rows(self, tag: Tag) -> Tag:
        if self.columns == 1 or not isinstance(tag, np.ndarray):
            return tag
        return np.repeat(tag, self.columns) if self.by_row else np.tile(tag, self.columns)

    def of_columns(self, tag: Tag) -> Tag:
        if not isinstance(tag, np.ndarray):
            return tag
        return np.tile(tag, self.rows) if self.by_row else np.repeat(tag, self.rows)

    def of_cells(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        cells = columns[0] if len(columns) == 1 else np.concatenate(columns)
        return cells.reshape(self.columns, self.rows).T.ravel() if self.by_row else cells

    def rows_with(self, cells: np.ndarray | None) -> np.ndarray | None:
        if cells is None:
            return None
        if self.by_row:
            return np.asarray(cells.reshape(self.rows, self.columns).any(axis=1))
        return np.asarray(cells.reshape(self.columns, self.rows).any(axis=0))


def _numbers(
    table: pa.Table, values: list[ValueColumn], layout: Layout, grid: _Grid, origin: str
) -> tuple[np.ndarray, np.ndarray | None]:
    columns = [table[value.name] for value in values]
    if all(is_text(column.type) for column in columns) and len(columns) > 1:
        chunks = [chunk for column in columns for chunk in column.cast(pa.string()).chunks]
        columns = [pa.chunked_array(chunks, pa.string())]
    read = [
        read_numbers(column, layout.decimal or _late_decimal(column, origin), value.unit)
        for column, value in zip(columns, values, strict=False)
    ]
    numbers = grid.of_cells([numbers for numbers, _ in read])
    if all(bad is None for _, bad in read):
        return numbers, None
    return numbers, grid.of_cells([np.zeros(len(n), bool) if b is None else b for n, b in read])


def _late_decimal(column: Column, origin: str) -> str:
    """For a table whose sample held only whole numbers."""
    if not is_text(column.type):
        return "point"
    cells = folded(distinct(column)[0])
    commas = cells.filter(pc.match_substring(cells, ","))
    shown = decimal_shown(cells[:1_000].to_pylist() + commas[:1_000].to_pylist())
    if shown is None and mask(pc.match_substring_regex(commas, EITHER_MARK)).any():
        raise unknown_decimal(commas[0].as_py(), origin)
    return shown or "point"


def _in_kilo(
    numbers: np.ndarray,
    table: pa.Table,
    values: list[ValueColumn],
    layout: Layout,
    grid: _Grid,
    faults: Faults,
) -> tuple[np.ndarray, Tag, np.ndarray | None]:
    """In kWh, or in kW with the `kind` POWER. Also gives the rows in other commodities' units."""
    hours = layout.timing.period_minutes / 60

    def factor(unit: str | None) -> float:
        return words.KILO[unit] * ((words.is_power(unit) and hours) or 1) if unit else np.nan

    def kind(unit: str | None) -> int:
        return POWER * (words.is_power(unit) and not hours)

    def row_unit(cell: str) -> str | None:
        return values[0].unit if cell.lower() in words.EMPTY else words.unit_in(cell)

    def is_other(cell: str) -> bool:
        repeats = layout.skips_power and words.is_power(row_unit(cell))
        return repeats or labels.direction_of(cell) == "other"

    left_out = None
    if layout.unit_column:
        units = table[layout.unit_column]
        factors = labels.per_row(units, lambda cell: factor(row_unit(cell)))
        unknown = grid.rows_with(np.isnan(grid.of_rows(factors)) & ~np.isnan(numbers))
        faults["the unit is unknown"], left_out = unknown, labels.per_row(units, is_other) > 0
        scale = grid.of_rows(factors)
        kinds = grid.of_rows(_uniform(labels.per_row(units, lambda cell: kind(row_unit(cell)))))
    else:
        scale = grid.of_columns(_uniform(np.array([factor(value.unit) for value in values])))
        kinds = grid.of_columns(_uniform(np.array([kind(value.unit) for value in values])))
    if np.any(scale != 1):
        numbers = np.multiply(numbers, scale, dtype=np.float64)
    return numbers, kinds, left_out


def _when(
    table: pa.Table,
    values: list[ValueColumn],
    layout: Layout,
    grid: _Grid,
    kwh: np.ndarray,
    settings: InputSettings,
    origin: str,
    faults: Faults,
) -> tuple[np.ndarray, dict[str, Tag], Tag, np.ndarray | None]:
    """Stamps, their offsets as a tag, their `kind`, and the values past the end of their day."""
    timing, zone = layout.timing, settings.timezone
    stamps = times.written_stamps(table, timing, origin)
    # A date that is spelled as midnight in UTC is still that date.
    if not timing.period_minutes or (stamps.seconds[stamps.readable] % DAY_SECONDS).any():
        stamps = times.on_wall_clock(stamps, timing, zone, origin)
    faults["the time is missing or can't be read"] = stamps.bad
    seconds, offsets = np.asarray(grid.of_rows(stamps.seconds)), grid.of_rows(stamps.offsets)
    kind: Tag = REGISTER * layout.cumulative
    beyond = None
    if timing.period_minutes:
        if layout.shape == "day_rows":
            elapsed = grid.of_columns(np.array([value.minute * 60 for value in values]))
        else:
            starts, faults["the period's number can't be read"] = times.period_starts(table, timing)
            elapsed = grid.of_rows(starts)
        midnights = seconds // DAY_SECONDS * DAY_SECONDS
        used = (kwh > 0) | (kwh < 0)
        seconds, placed, beyond = times.by_position(
            midnights, np.asarray(elapsed), used, zone, origin
        )
        kind, offsets = kind | placed, NO_OFFSET
        if layout.cumulative and timing.marks != "start":
            seconds += timing.period_minutes * 60
    elif not layout.cumulative:
        kind = END_STAMPED if timing.marks != "start" else START_ASSUMED * timing.assumed
    if timing.marks == "end_same_date" and not timing.period_minutes:
        seconds = seconds + DAY_SECONDS * (seconds % DAY_SECONDS == 0)
    # The offset of an interval that is stamped at its end is that of its start, found later.
    if zone and (timing.marks == "start" or timing.period_minutes or layout.cumulative):
        if np.all(offsets == NO_OFFSET):
            offsets = clock.offsets_at(seconds, zone)
        elif np.any(offsets == NO_OFFSET):
            offsets = np.where(offsets == NO_OFFSET, clock.offsets_at(seconds, zone), offsets)
    return seconds, {"offset_minutes": _uniform(offsets)}, kind, beyond


def _blanked(table: pa.Table, layout: Layout, rows: np.ndarray) -> pa.Table:
    names = {layout.revision_column, *(label.name for label in layout.labels)}
    indices = pa.array(np.arange(len(table)), mask=rows)
    return pa.table({name: table[name].take(indices) for name in names if name is not None})


def _meter_named(header: str) -> str:
    """Without a unit such as (kWh)."""
    name, bracket, rest = header.replace("[", "(").rpartition("(")
    return name if bracket and words.as_unit(rest) else header


def _uniform(tag: Tag) -> Tag:
    """One value for all, where that will do, since it packs faster."""
    if isinstance(tag, np.ndarray) and len(tag) and tag.min() == tag.max():
        return tag[0].item()
    return tag
