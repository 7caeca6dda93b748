"""Find the columns that hold readings, their unit and their decimal mark."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from meterseg.block import DAY_MINUTES
from meterseg.config.input import InputSettings
from meterseg.errors import DataError, SettingsError
from meterseg.readers import words
from meterseg.readers.columns import find_column, listing
from meterseg.readers.layout import ValueColumn
from meterseg.readers.numbers import EITHER_MARK, decimal_shown
from meterseg.readers.readings import channel_of
from meterseg.readers.sample import Sample, option

PLAIN_VALUE = "kwh"

_CLOCK_LABEL = re.compile(r"(?<!\d)(\d\d?)(?:[:.h_]?(\d\d))(?::00)?(?!\d) ?(?:([ap])m\b)?", re.I)
_NUMBERED_LABEL = re.compile(r"(\D*)(\d{1,3})(\D*)")
_SECOND_PASSING = re.compile(r"(?<=\d) ?([ab*]|dst|\(2\))$", re.I)  # as in 3A and 3B
_PERIOD_MINUTES = (60, 30, 15, 10, 5)
_JUDGED_COLUMNS = 200


def slot_columns(
    sample: Sample, names: list[str], settings: InputSettings
) -> tuple[list[ValueColumn], int, str] | None:
    """One column per interval of the day. Also gives their length, and what their labels mark."""
    names = [name for name in names if not words.has(name, "not_value", "quality")]
    groups: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for name in names:
        if label := _NUMBERED_LABEL.fullmatch(_SECOND_PASSING.sub("", name)):
            groups[label[1], label[3]][name] = int(label[2])
    found = []
    for group in groups.values():
        first, count = min(group.values()), len(set(group.values()))
        step = next((m for m in _PERIOD_MINUTES if count * m in (1_440, 1_500)), 0)
        is_run = first <= 1 and max(group.values()) == first + count - 1
        if step and is_run and (len(group) - count) * step <= 60:
            slots = [_slot(name, (number - first) * step) for name, number in group.items()]
            found.append((sorted(slots, key=lambda s: s.minute), step, ("start", "end")[first]))
    if len({slots[0].channel for slots, _, _ in found}) < len(found):
        firsts = listing([slots[0].name for slots, _, _ in found])
        raise DataError(
            f"{sample.origin} has several sets of interval columns, which start at {firsts}. "
            "Keep one, or put 'export' in the headers of the energy that is sent to the grid."
        )
    if found:
        return [slot for slots, _, _ in found for slot in slots], *found[0][1:]
    return _clock_labelled(sample, names, settings)


def _clock_labelled(
    sample: Sample, names: list[str], settings: InputSettings
) -> tuple[list[ValueColumn], int, str] | None:
    labels = {name: times for name in names if (times := _CLOCK_LABEL.findall(name))}
    minutes = {name: _minute(*times[0]) for name, times in labels.items()}
    ordered = np.unique(list(minutes.values()))
    step = int(np.median(np.diff(ordered))) if len(ordered) >= 23 else 0
    if not step or 60 % step or (ordered % step).any() or ordered[-1] > DAY_MINUTES + 60:
        return None
    listed = list(minutes.values())
    ranges = all(len(times) > 1 for times in labels.values())
    marks = "start" if ranges else settings.stamps
    if marks is None and 0 in listed:
        # 00:00 closes the day if it stands beside the day's last label, and not beside its first.
        beside = listed[max(listed.index(0) - 1, 0) : listed.index(0) + 2]
        opens, closes = step in beside, DAY_MINUTES - step in beside
        if opens == closes:
            raise SettingsError(
                f"The column 00:00 in {sample.origin} may be the day's first or its last. "
                f"Add {option('stamps', 'start')} or {option('stamps', 'end')}."
            )
        marks = "start" if opens else "end"
    if marks != "start":
        minutes = {name: (minute or DAY_MINUTES) - step for name, minute in minutes.items()}
    slots = sorted((_slot(*pair) for pair in minutes.items()), key=lambda s: (s.channel, s.minute))
    return slots, step, "start" if marks == "start" else "end"


def with_unnamed_hour(sample: Sample, slots: list[ValueColumn], step: int) -> list[ValueColumn]:
    """A spreadsheet gives the columns of an autumn day's extra hour, but no headers for them."""
    last, after = slots[-1], sample.names.index(slots[-1].name) + 1
    unnamed = [name for name in sample.names[after : after + 60 // step] if not name.strip()]
    fits = len(unnamed) * step == 60 and last.minute + step == DAY_MINUTES
    if not fits or any(4 * sample.filled(name) > sample.filled(last.name) + 3 for name in unnamed):
        return slots
    return slots + [
        replace(last, name=n, minute=DAY_MINUTES + i * step) for i, n in enumerate(unnamed)
    ]


def _minute(hour: str, minute: str, half: str) -> int:
    return 60 * (int(hour) % 12 + 12 * (half in "pP") if half else int(hour)) + int(minute)


def _slot(name: str, minute: int) -> ValueColumn:
    return ValueColumn(name, words.unit_in(name), int(words.has(name, "export")), minute)


def named_columns(sample: Sample, names: list[str], settings: InputSettings) -> list[ValueColumn]:
    """The readings of a table with one row per reading. Empty if no header speaks of energy."""
    names = [name for name in names if not words.has(name, "not_value", "quality")]
    measured = [name for name in names if _own_unit(sample, name)]
    exports = [name for name in measured or names if words.has(name, "export")]
    if settings.value_column != PLAIN_VALUE or find_column(sample.names, PLAIN_VALUE):
        imports = sample.require(settings.value_column, "value_column")
        exports = [name for name in exports if name in measured and _complements(sample, imports)]
        exports = [name for name in exports if "generation" not in words.plain(name)]
    else:
        spoken = [name for name in names if words.has(name, "import", "value", "cumulative")]
        imports = [name for name in measured or spoken if name not in exports]
        imports = _adding_up(sample, imports, "value_column")
    if settings.export_column is None:
        exports = _adding_up(sample, [n for n in exports if n not in imports], "export_column")
    else:
        exports = (
            sample.require(settings.export_column, "export_column")
            if settings.export_column
            else []
        )
        imports = [name for name in imports if name not in exports]
    return [
        ValueColumn(name, channel=channel_of(words.squashed(name) * (len(side) > 1), exporting))
        for exporting, side in ((False, imports), (True, exports))
        for name in side
    ]


def _complements(sample: Sample, imports: list[str]) -> bool:
    """Whether an export column adds to these. It doesn't to a sub-meter's, or to net values."""
    plain = find_column(sample.names, PLAIN_VALUE)
    is_net = any(cell.startswith("-") for cell in sample.cells(imports[0]))
    has_parts = plain and any(words.unit_in(n) and words.has(n, "import") for n in sample.names)
    return plain in (None, *imports) and not is_net and not has_parts


def _adding_up(sample: Sample, names: list[str], setting: str) -> list[str]:
    """Several columns are read together only if each is another tariff's."""
    names = [name for name in names if not words.is_power(_own_unit(sample, name))] or names
    names = [name for name in names if sample.content(name) != "nothing"] or names[:1]
    tariffs = [tuple(words.found(name, "tariff")) for name in names]
    directed = all(words.has(name, "import", "export") for name in names)
    if len(names) > 1 and not (directed and all(tariffs) and len(set(tariffs)) == len(names)):
        first, second = (listing([name]) for name in names[:2])
        raise SettingsError(
            f"{sample.origin} has several columns that could be the readings: "
            f"{listing(names)}. Name one with {option(setting, first)}, add some up with "
            f"{option(setting, f'{first}+{second}')} or, if each is a meter, add "
            f"{option('meter_columns', 'true')}."
        )
    return names


def with_units(
    sample: Sample, values: list[ValueColumn], by_row: bool, settings: InputSettings
) -> tuple[ValueColumn, ...]:
    """`by_row` says that a column names each row's unit, so that none is needed here."""
    told = {unit for row in sample.heading.notes for unit in map(_noted_unit, row) if unit}
    usual = told.pop() if len(told) == 1 else None
    plain = {name for name in (PLAIN_VALUE, "meter_id", "ts") if find_column(sample.names, name)}
    if PLAIN_VALUE in plain or (len(plain) == 2 and settings.value_column != PLAIN_VALUE):
        usual = "kWh"  # further columns of the plain input
    if len(values) > _JUDGED_COLUMNS:
        usual = _own_unit(sample, values[0].name) or usual

    def unit_of(value: ValueColumn) -> str | None:
        own = _own_unit(sample, value.name, look_inside=len(values) <= _JUDGED_COLUMNS)
        return settings.unit or own or value.unit or usual

    values = [replace(value, unit=unit_of(value)) for value in values]
    if not by_row and not all(value.unit for value in values):
        raise SettingsError(
            f"{sample.origin} doesn't say the unit of its readings. Add {option('unit', 'kWh')} "
            "or Wh for energy per interval, or kW or W for mean power."
        )
    return tuple(values)


def _noted_unit(cell: str) -> str | None:
    """A lone W in a sentence may be part of an address."""
    unit = words.unit_in(cell)
    return unit if unit != "W" or words.as_unit(cell) or re.search(r"[(\[:] ?W\b", cell) else None


def _own_unit(sample: Sample, name: str, look_inside: bool = True) -> str | None:
    unit = words.unit_in(name) or words.as_unit(sample.heading.units.get(name, ""))
    if unit or not (look_inside and sample.is_text(name)):
        return unit
    units = (words.as_unit(cell.lstrip("+-0123456789., ")) for cell in sample.cells(name, 5))
    return next(filter(None, units), None)


def find_decimal(
    sample: Sample, names: list[str], small_unit: bool, settings: InputSettings
) -> str | None:
    """None if no cell has a mark. Values in a `small_unit` often reach the thousands."""
    texts = list(filter(sample.is_text, names[:_JUDGED_COLUMNS]))
    if settings.decimal or not texts:
        return settings.decimal
    cells = [cell for name in texts for cell in sample.cells(name, 100 + 5_000 // len(texts))]
    if shown := decimal_shown(cells):
        return shown
    either = [cell for cell in cells if re.match(EITHER_MARK, cell)]
    if not either:
        return None
    marks = {"point" if "." in cell else "comma" for cell in either}
    doubtful = small_unit or any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in cells)
    if marks == {"point"} and (sample.heading.separator in ",|" or not doubtful):
        return "point"
    if marks == {"comma"} and sample.heading.separator == ";" and not doubtful:
        return "comma"
    raise unknown_decimal(either[0], sample.origin)


def unknown_decimal(cell: str, origin: str) -> SettingsError:
    return SettingsError(
        f"The mark in numbers such as '{cell}' in {origin} may be a decimal mark or may group "
        f"thousands. Add {option('decimal', 'point')} or {option('decimal', 'comma')}."
    )
