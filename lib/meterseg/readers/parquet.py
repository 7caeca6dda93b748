"""Long Parquet, read by row group."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from meterseg.config.input import InputSettings
from meterseg.errors import DataError
from meterseg.readers.columns import reading_columns, to_readings
from meterseg.readers.files import DataFile
from meterseg.readers.readings import Readings

_BATCH_ROWS = 4_200_000
_PROBED_FILES = 4


@dataclass(frozen=True)
class ParquetSplit:
    """The row groups whose middle falls in a byte range, so that planning needs no footers."""

    file: DataFile
    span: range
    settings: InputSettings

    @property
    def size_bytes(self) -> int:
        return len(self.span)

    def read(self, batch_rows: int = _BATCH_ROWS) -> Iterator[Readings]:
        with _opened(self.file) as (stream, footer):
            partitions = self.file.partition_values
            stored = footer.schema.to_arrow_schema().names
            columns = reading_columns([*stored, *partitions], self.settings, str(self.file))
            wanted = [name for name in columns.values() if name in stored]
            reader = pq.ParquetFile(
                stream,
                metadata=footer,
                read_dictionary=[columns["id"]] if columns["id"] in stored else None,
                coerce_int96_timestamp_unit="ms",
                pre_buffer=not self.file.location.is_local,
            )
            groups = self._row_groups(footer)
            batches = reader.iter_batches(batch_rows, groups, wanted, use_threads=False)
            for table in _gathered(batches if groups else iter(()), batch_rows):
                by_role = {
                    role: table[name] if name in stored else _constant(partitions[name], len(table))
                    for role, name in columns.items()
                }
                if _is_int96(footer, columns["time"]):
                    by_role["time"] = by_role["time"].cast(pa.timestamp("ms", "UTC"))
                yield to_readings(pa.table(by_role), self.settings, str(self.file))

    def _row_groups(self, footer: pq.FileMetaData) -> list[int]:
        rows = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        return [
            group
            for group, (count, end) in enumerate(zip(rows, accumulate(rows), strict=True))
            if count and (2 * end - count) * self.file.size_bytes // (2 * sum(rows)) in self.span
        ]


class ParquetSource:
    def __init__(self, files: list[DataFile], settings: InputSettings) -> None:
        self.files, self.settings = files, settings
        by_size = sorted(files, key=lambda file: -file.size_bytes)
        probed = by_size[:: -(-len(files) // _PROBED_FILES)]
        rows = 0
        for file in probed:
            with _opened(file) as (_, footer):
                rows += footer.num_rows
        self.readings_per_byte = rows / sum(file.size_bytes for file in probed)
        # A few rows show most mistakes before Spark starts.
        next(ParquetSplit(by_size[0], range(by_size[0].size_bytes), settings).read(100), None)

    def splits(self, target_bytes: int) -> list[ParquetSplit]:
        return [
            ParquetSplit(file, span, self.settings)
            for file in self.files
            for span in file.byte_ranges(target_bytes)
        ]


def is_parquet(file: DataFile) -> bool:
    if file.location.name.lower().endswith((".parquet", ".pq", ".parq")):
        return True
    with file.location.open() as stream:
        return stream.read(4) == b"PAR1"


@contextmanager
def _opened(file: DataFile) -> Iterator[tuple[pa.NativeFile, pq.FileMetaData]]:
    try:
        with file.location.open() as stream:
            yield stream, pq.read_metadata(stream)
    except (OSError, pa.ArrowInvalid) as error:
        raise DataError(
            f"{file} is corrupt or can't be read as Parquet. Replace or remove it. ({error})"
        ) from None


def _gathered(batches: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Dictionary columns end a batch at every row group, and longer batches give longer runs."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= rows // 2:
            yield pa.Table.from_batches(waiting)
            waiting = []
    if waiting:
        yield pa.Table.from_batches(waiting)


def _constant(value: str, rows: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])


def _is_int96(footer: pq.FileMetaData, name: str) -> bool:
    """Spark's default stamps are UTC instants, although pyarrow shows them with no zone."""
    return any(leaf.path == name and leaf.physical_type == "INT96" for leaf in footer.schema)
