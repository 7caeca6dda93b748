"""Rows that Spark's own reader hands over: a table, a caller's DataFrame, a Hadoop-only store."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from meterseg.config.input import InputSettings
from meterseg.readers.columns import reading_columns, to_readings
from meterseg.readers.parquet import _gathered
from meterseg.readers.readings import Readings

_BATCH_ROWS = 2_000_000


def columns_to_read(schema: pa.Schema, settings: InputSettings, origin: str) -> list[str]:
    """Raises for a frame that can't be understood."""
    return list(reading_columns(schema.names, settings, origin).values())


def read_frame(
    batches: Iterable[pa.RecordBatch], settings: InputSettings, origin: str
) -> Iterator[Readings]:
    """`batches` hold the `columns_to_read`."""
    for table in _gathered(iter(batches), _BATCH_ROWS):
        columns = reading_columns(table.column_names, settings, origin)
        by_role = pa.table({role: table[name] for role, name in columns.items()})
        yield to_readings(by_role, settings, origin)
