"""Long CSV, read by byte range."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv as arrow_csv

from meterseg.config.input import InputSettings
from meterseg.errors import DataError
from meterseg.readers.columns import reading_columns, to_readings
from meterseg.readers.files import DataFile
from meterseg.readers.readings import Readings

_MAX_LINE_BYTES = 1 << 16
_BATCH_BYTES = 1 << 26
_TEXT = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class TextSplit:
    """The lines that start in a byte range."""

    file: DataFile
    span: range
    settings: InputSettings

    @property
    def size_bytes(self) -> int:
        return len(self.span)

    def read(self) -> Iterator[Readings]:
        with self.file.location.open() as stream:
            header = stream.read(self._line_end(stream, 0)).decode("utf-8-sig", "replace")
            separator = max(",;\t|", key=header.count)
            names = next(csv.reader([header.strip()], delimiter=separator), [])
            columns = reading_columns(names, self.settings, str(self.file))
            starts = [*self.span[::_BATCH_BYTES], self.span.stop]
            edges = [self._line_end(stream, start) for start in starts]
            for lines in filter(None, map(range, edges, edges[1:])):
                table = self._parse(
                    stream.read_at(len(lines), lines.start), names, separator, columns
                )
                yield to_readings(table, self.settings, str(self.file))

    def _parse(
        self, lines: bytes, names: list[str], separator: str, columns: dict[str, str]
    ) -> pa.Table:
        types = {columns["id"]: _TEXT, columns["time"]: _TEXT, columns["value"]: pa.float64()}
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(lines),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
                arrow_csv.ParseOptions(delimiter=separator),
                arrow_csv.ConvertOptions(
                    column_types=types, include_columns=columns.values(), strings_can_be_null=True
                ),
            )
        except pa.ArrowInvalid as error:
            raise DataError(f"{self.file} can't be read as CSV: {error}") from None
        return table.rename_columns(list(columns))

    def _line_end(self, stream: pa.NativeFile, position: int) -> int:
        ahead = stream.read_at(min(_MAX_LINE_BYTES, self.file.size_bytes - position), position)
        stream.seek(0)
        if b"\n" in ahead:
            return position + ahead.index(b"\n") + 1
        if len(ahead) == _MAX_LINE_BYTES:
            raise DataError(f"{self.file} has a line of over {_MAX_LINE_BYTES:,} bytes.")
        return self.file.size_bytes


class TextSource:
    def __init__(self, files: list[DataFile], settings: InputSettings) -> None:
        self.files, self.settings = files, settings
        head = TextSplit(files[0], range(min(files[0].size_bytes, _MAX_LINE_BYTES)), settings)
        self.readings_per_byte = max(sum(map(len, head.read())) / head.size_bytes, 0.01)

    def splits(self, target_bytes: int) -> list[TextSplit]:
        return [
            TextSplit(file, span, self.settings)
            for file in self.files
            for span in file.byte_ranges(target_bytes)
        ]
