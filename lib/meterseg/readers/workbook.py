"""The sheets of an xlsx workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from meterseg.errors import DataError, SettingsError
from meterseg.readers import limits, words
from meterseg.readers.columns import find_column, listing
from meterseg.readers.files import DataFile
from meterseg.readers.header import SEARCHED_ROWS, FindHeader, heading_of
from meterseg.readers.tables import Heading, Request, Rows, numbered

_SAMPLED_CELLS = 300_000
_SCANNED_BYTES = 1 << 22


class SheetTable:
    def __init__(self, heading: Heading, rows: Sequence[list[Any]], above: int, size: int) -> None:
        self.heading, self.first_line = heading, above + 1
        columns = zip(heading.names, zip(*rows[above:], strict=True), strict=False)
        self.table = pa.table({name: _column(cells) for name, cells in columns})
        self.rows_per_byte = len(self.table) / size

    def sample(self, places: int) -> list[pa.Table]:
        rows = max(_SAMPLED_CELLS // len(self.heading.names) // 2, 10)
        if len(self.table) <= 2 * rows:
            return [self.table]
        starts = np.linspace(0, len(self.table) - rows, max(places, 2)).astype(int).tolist()
        return [self.table.slice(start, rows) for start in starts]

    def read(self, request: Request, span: range) -> Iterator[Rows]:
        if span.start == 0 and len(self.table):
            yield numbered(self.table.select(request.columns), self.first_line)


def open_sheets(file: DataFile, find: FindHeader, wanted: str | None) -> list[SheetTable]:
    """The longest table, and those on other sheets that have its header."""
    tables, refusals = [], []
    for name, rows in _sheets(file, wanted):
        try:
            head = [list(map(_text, row)) for row in rows[:SEARCHED_ROWS]]
            found = heading_of(head, find, str(file))
        except DataError as refusal:  # a sheet of notes
            refusals.append(refusal)
            continue
        if found:
            heading = replace(found[0], sheet=name)
            tables.append(SheetTable(heading, rows, found[1], file.size_bytes))
    if not tables:
        raise refusals[0] if refusals else DataError(f"{file} is empty: it holds no data.")
    longest = max(tables, key=lambda sheet: len(sheet.table))

    def is_alike(sheet: SheetTable) -> bool:
        own, wanted = ({*map(words.squashed, each.heading.names)} for each in (sheet, longest))
        return own == wanted

    if any(not is_alike(s) and 4 * len(s.table) > len(longest.table) > 40 for s in tables):
        raise SettingsError(
            f"{file} has different tables on the sheets "
            f"{listing([sheet.heading.sheet for sheet in tables])}. "
            "Name the one to read with --set input.sheet=NAME."
        )
    return list(filter(is_alike, tables))


def _sheets(file: DataFile, wanted: str | None) -> Iterator[tuple[str, list[list[Any]]]]:
    if file.size_bytes > limits.WORKBOOK_BYTES:
        _refuse_size(file)
    try:
        with file.location.open() as stream:
            content = io.BytesIO(stream.read())
        _check_size(zipfile.ZipFile(content), file)
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        names = [find_column(book.sheet_names, wanted)] if wanted else book.sheet_names
        for name in names:
            if name is None:
                raise SettingsError(
                    f"{file} has no sheet '{wanted}'. It has: {listing(book.sheet_names)}."
                )
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            yield name, sheet.to_python(skip_empty_area=False)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, CalamineError) as error:
        raise DataError(f"{file} is corrupt or can't be read as a workbook: {error}") from None


def _check_size(archive: zipfile.ZipFile, file: DataFile) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can ask for any memory."""
    if not any(name.endswith("workbook.xml") for name in archive.namelist()):
        raise DataError(f"{file} is a zip archive but no xlsx workbook. Unpack it first.")
    unpacked = sum(member.file_size for member in archive.infolist())
    plausible = max(limits.FREELY_UNPACKED_BYTES, limits.UNPACKED_RATIO * file.size_bytes)
    if unpacked > min(limits.WORKBOOK_BYTES, plausible):
        _refuse_size(file)
    cells = 0
    for member in archive.infolist():
        letters: set[bytes] = set()
        last_row, rest = 0, b""
        with archive.open(member) as part:
            while text := part.read(_SCANNED_BYTES):
                # Cells that are only formatted close at once, and are not loaded.
                places = re.findall(rb"""\sr=["']([A-Z]+)(\d{1,9})[^>]*[^/]>""", rest + text)
                letters.update(column for column, _ in places)
                last_row = max([last_row, *(int(row) for _, row in places)])
                rest = text[-200:]
        columns = (reduce(lambda n, letter: n * 26 + letter - 64, name, 0) for name in letters)
        cells += last_row * max(columns, default=0)
    if cells > limits.WORKBOOK_CELLS:
        limits.refuse(file, f"sheets of over {limits.WORKBOOK_CELLS:,} cells", "Save it as CSV.")


def _refuse_size(file: DataFile) -> None:
    excess = (
        f"an unpacked size of over {limits.WORKBOOK_BYTES >> 20} MB, "
        f"or over {limits.UNPACKED_RATIO} times its own"
    )
    limits.refuse(file, excess, "Save it as CSV.")


def _column(cells: Sequence[Any]) -> pa.Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    return pa.array(map(_text, cells), pa.string())


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        # A fourth decimal shows that the point in 1.234 doesn't mark thousands.
        return str(int(cell)) if cell.is_integer() else re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell))
    if isinstance(cell, date) and cell.year <= 1900:  # how a sheet holds 24:00
        return "24:00"
    if isinstance(cell, datetime):
        return (cell + timedelta(milliseconds=500)).isoformat(" ", "seconds")
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
