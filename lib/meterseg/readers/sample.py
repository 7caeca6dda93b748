"""Some rows of a table, and what kind of thing each of its columns holds."""

import re
from collections import Counter
from difflib import get_close_matches
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from meterseg.errors import DataError
from meterseg.readers.columns import find_column, listing
from meterseg.readers.numbers import LOOKS_NUMERIC
from meterseg.readers.stamps import LOOKS_CLOCKED, LOOKS_DATED
from meterseg.readers.tables import Heading
from meterseg.readers.text_cells import constant, folded, is_text, mask

Content = Literal["dates", "clocks", "numbers", "text", "bytes", "nothing"]

_JUDGED_CELLS = 40


class Sample:
    def __init__(self, heading: Heading, files: list[list[pa.Table]]) -> None:
        """`files` has the pieces of each file."""
        self.heading, self.names, self.origin = heading, list(heading.names), heading.origin
        pieces = [(str(index), piece) for index, own in enumerate(files) for piece in own]
        self.table = _stacked([piece for _, piece in pieces])
        self.files = pa.chunked_array([constant(index, len(piece)) for index, piece in pieces])
        self._cells: dict[str, pa.Array] = {}
        self._contents: dict[str, Content] = {}

    def cells(self, name: str, most: int | None = None) -> list[str]:
        """The distinct cells that are not empty, in lower case."""
        if name not in self._cells:
            column = self.table[name]
            plain = pa.string() if is_text(column.type) else column.type
            cells = folded(pc.unique(column.cast(plain)))
            self._cells[name] = pc.unique(cells.filter(pc.not_equal(cells, "")))
        return self._cells[name][:most].to_pylist()

    def content(self, name: str) -> Content:
        if name not in self._contents:
            self._contents[name] = self._judge(name)
        return self._contents[name]

    def filled(self, name: str) -> int:
        return int(mask(pc.not_equal(folded(self.table[name].combine_chunks()), "")).sum())

    def holding(self, *contents: Content) -> list[str]:
        return [name for name in self.names if self.content(name) in contents]

    def is_text(self, name: str) -> bool:
        return is_text(self.table[name].type)

    def require(self, wanted: str, setting: str) -> list[str]:
        """The column that a setting names, or the columns that it joins with +."""
        parts = [wanted] if find_column(self.names, wanted) else wanted.split("+")
        found = [find_column(self.names, part) for part in parts]
        if None in found:
            raise self.lacks(f"column '{parts[found.index(None)]}'", setting, wanted)
        return [name for name in found if name is not None]

    def lacks(self, what: str, setting: str, near: str = "") -> DataError:
        nearest = listing(get_close_matches(near, self.names, n=1)) or "NAME"
        return DataError(
            f"{self.origin} has no {what}. Its columns are: {listing(self.names)}. "
            f"Name the right one with {option(setting, nearest)}."
        )

    def _judge(self, name: str) -> Content:
        kind = self.table[name].type
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return "dates"
        if pa.types.is_time(kind):
            return "clocks"
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return "numbers"
        if not is_text(kind):
            return "text" if pa.types.is_boolean(kind) else "bytes"
        votes = Counter(map(_content_of, self.cells(name, _JUDGED_CELLS)))
        # A few stray words, such as a total's or an error's, don't make a column one of text.
        votes["text"] //= 2
        return max(votes, key=lambda each: votes[each]) if self.cells(name, 1) else "nothing"


def _stacked(pieces: list[pa.Table]) -> pa.Table:
    """One word in a column of numbers makes it text on that sheet, and so in all."""
    mixed = [name for name in pieces[0].column_names if len({p[name].type for p in pieces}) > 1]
    for name in mixed:
        pieces = [p.drop([name]).append_column(name, p[name].cast(pa.string())) for p in pieces]
    return pa.concat_tables(pieces, promote_options="default")


def _content_of(cell: str) -> Content:
    if LOOKS_DATED.match(cell):
        return "dates"
    if LOOKS_CLOCKED.fullmatch(cell):
        return "clocks"
    is_code = re.fullmatch(r"\d+\.\d\d?\.\d+", cell)
    return "numbers" if LOOKS_NUMERIC.fullmatch(cell) and not is_code else "text"


def option(setting: str, value: str) -> str:
    """As it is typed on a command line."""
    assignment = f"input.{setting}={value}"
    plain = all(letter.isalnum() or letter in "._=+,-" for letter in assignment)
    return f"--set {assignment}" if plain else f'--set "{assignment}"'
