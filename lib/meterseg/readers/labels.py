"""What a row's own cells say of it: its commodity, direction, unit, quality and revision."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from meterseg.config.input import InputSettings
from meterseg.errors import SettingsError
from meterseg.readers import words
from meterseg.readers.columns import listing
from meterseg.readers.layout import Label, Layout
from meterseg.readers.numbers import read_numbers
from meterseg.readers.readings import EXPORT, Tag, channel_of
from meterseg.readers.sample import option
from meterseg.readers.stamps import read_stamps
from meterseg.readers.text_cells import Column, distinct, is_text, trimmed

LEFT_OUT = -1  # in place of a channel

_SUFFIX = re.compile(r"([ebqk])\d")  # as in NEM12: E import, B export, Q and K reactive
_SIGNED = {"a+": "import", "+a": "import", "a-": "export", "-a": "export"}


def per_row(column: Column, judge: Callable[[str], float]) -> np.ndarray:
    cells, rows = distinct(column)
    return np.array([judge(cell) for cell in trimmed(cells).to_pylist()] or [0])[rows]


def direction_of(cell: str) -> str | None:
    """import, export, other (not active electrical energy), or None if the cell doesn't say."""
    if words.is_one(cell, "not_electricity") or words.has(cell, "reactive"):
        return "other"
    if suffix := _SUFFIX.fullmatch(cell.lower()):
        return {"e": "import", "b": "export"}.get(suffix[1], "other")
    spoken = (way for way in ("export", "import") if words.has(cell, way))
    return next(spoken, _SIGNED.get(cell.lower()))


def channels(table: pa.Table, layout: Layout, settings: InputSettings, origin: str) -> Tag:
    """Each row's channel, or LEFT_OUT."""
    combined: Tag = 0
    left_out: np.ndarray | bool = False
    for label in layout.labels:
        own = per_row(table[label.name], partial(_channel, label, settings, origin))
        left_out |= own == LEFT_OUT
        combined = (combined ^ own) | ((combined | own) & EXPORT)
    return np.where(left_out, LEFT_OUT, combined).astype(np.int32) if layout.labels else 0


def _channel(label: Label, settings: InputSettings, origin: str, cell: str) -> int:
    name, direction = _spelling(cell), direction_of(cell)
    if label.separates and (settings.import_channels or settings.export_channels):
        for exports, listed in enumerate((settings.import_channels, settings.export_channels)):
            if _spelling(cell) in map(_spelling, listed):
                return channel_of(name, bool(exports))
        if settings.import_channels and settings.channel_column:
            return LEFT_OUT
        if direction is None:
            return LEFT_OUT if settings.import_channels else channel_of(name, False)
    if _SUFFIX.fullmatch(name) and not label.separates:  # B1 is also a class of customer
        return 0
    if direction == "other":
        return LEFT_OUT
    tariff = [word for word in words.found(cell, "tariff") if direction or not word.isdigit()]
    if not label.separates:
        return channel_of(" ".join(tariff) * bool(direction), direction == "export")
    if words.is_one(cell, "electricity") or not name or name == words.squashed(label.name):
        return 0
    if direction is None and not tariff and name != _spelling(label.only):
        raise SettingsError(
            f"The column '{label.name}' in {origin} has channels, such as "
            f"'{listing([cell])}', that may be import or export. List them, as in "
            f"{option('import_channels', 'A,B')} {option('export_channels', 'C')}; the others are "
            f"left out. If it holds no channels, add {option('channel_column', '')}."
        )
    return channel_of(name, direction == "export")


def _spelling(cell: str) -> str:
    return words.squashed(cell) + "-" * (_SIGNED.get(cell.lower()) == "export")


def estimated(column: Column, name: str, settings: InputSettings) -> np.ndarray:
    own = {flag.lower() for flag in settings.estimated_flags}

    def is_estimate(cell: str) -> bool:
        said = words.has(cell, "estimated") or re.fullmatch(r"[ESF]\d\d", cell.upper())
        confirmed = words.has(name, "estimated") and words.is_one(cell, "yes")
        return bool(cell.lower() in own or confirmed or (said and not words.has(cell, "no")))

    return per_row(column, is_estimate).astype(bool)


def revisions(column: Column, order: str | None, origin: str) -> np.ndarray:
    """Numbers, stamps, or names such as v2. An empty one is the earliest."""
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
    if pa.types.is_integer(column.type) or pa.types.is_timestamp(column.type):
        return column.cast(pa.int64()).fill_null(0).to_numpy()
    if not is_text(column.type):
        return np.nan_to_num(read_numbers(column)[0] * 1_000).astype(np.int64)
    cells, rows = distinct(column)
    stamps = read_stamps(cells, order, origin)
    offsets = np.where(np.abs(np.int64(stamps.offsets)) <= 14 * 60, stamps.offsets, 0)
    ranks = (stamps.seconds - 60 * offsets.astype(np.int64)) * 10**6
    for index, cell in enumerate(trimmed(cells).to_pylist()):
        if number := re.fullmatch(r"[a-z. ]*(\d{1,18})(?:[.,]0+)?", cell.lower()):
            ranks[index] = int(number[1])
        elif cell.lower() in words.EMPTY or words.is_one(cell, "revision"):
            ranks[index] = 0
        elif stamps.bad is not None and stamps.bad[index]:
            raise SettingsError(
                f"Revisions such as '{cell[:20]}' in {origin} are neither whole numbers nor "
                f"stamps. Name another column, or none with {option('revision_column', '')}."
            )
    return ranks[rows]
