"""Rows that Spark's own reader hands over: a table, a caller's DataFrame, a Hadoop-only store."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from meterseg.config.input import InputSettings
from meterseg.readers.convert import to_readings
from meterseg.readers.layout import Layout
from meterseg.readers.readings import Readings
from meterseg.readers.sample import Sample
from meterseg.readers.tables import Heading, gathered, numbered
from meterseg.readers.understand import PLAIN_ID, understand

SAMPLED_ROWS = 5_000

_BATCH_VALUES = 2_000_000


def frame_layout(head: pa.Table, settings: InputSettings, origin: str) -> Layout:
    """From a frame's first `SAMPLED_ROWS`. Raises for a frame that can't be understood."""
    names = tuple(field.name for field in head.schema if not pa.types.is_nested(field.type))
    sample = Sample(Heading(origin, names), [[head.select(names)]])
    layout = understand(sample, settings)
    if not layout.id_column and layout.shape != "meter_columns":
        raise sample.lacks(f"column '{PLAIN_ID}'", "id_column", PLAIN_ID)
    return layout


def read_frame(
    batches: Iterable[pa.RecordBatch], settings: InputSettings, origin: str, layout: Layout
) -> Iterator[Readings]:
    for table in gathered(iter(batches), _BATCH_VALUES // len(layout.values)):
        if len(table):
            rows = numbered(table.select(layout.columns), None)
            yield to_readings(rows, layout, settings, origin)
