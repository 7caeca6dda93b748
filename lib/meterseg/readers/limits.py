"""What the readers refuse. Each limit lies well above real use."""

from typing import NoReturn

from meterseg.errors import DataError

LINE_BYTES = 1 << 20
COLUMNS = 20_000
UNPACKED_RATIO = 200  # of a compressed file, once it has given FREELY_UNPACKED_BYTES
FREELY_UNPACKED_BYTES = 1 << 26
WORKBOOK_BYTES = 1 << 29  # unpacked
WORKBOOK_CELLS = 20_000_000  # rows times columns, over all sheets
XML_DEPTH = 50
XML_READING_ELEMENTS = 1_000  # in one Green Button reading
RAGGED_ROWS = 100_000  # of another length than the header, in one piece of a text file


def refuse(origin: object, excess: str, remedy: str) -> NoReturn:
    raise DataError(f"{origin} is past a limit: it has {excess}. {remedy}")


def check_columns(origin: object, count: int) -> None:
    if count > COLUMNS:
        refuse(origin, f"over {COLUMNS:,} columns", "Spread them over several files.")
