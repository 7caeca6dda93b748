"""Rows that Spark's own reader hands over: a table, a caller's DataFrame, a Hadoop-only store."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from meterseg.config.input import InputSettings
from meterseg.errors import MetersegError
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
    return _layout(head, settings, origin, representative=True)


def columns_to_read(schema: pa.Schema, settings: InputSettings, origin: str) -> list[str]:
    """Raises for a frame that can't be understood. Text may be anything until rows are seen."""
    flat = pa.schema(field for field in schema if not pa.types.is_nested(field.type))
    texts = [field.name for field in flat if field.type in (pa.string(), pa.large_string())]
    try:
        layout = _layout(flat.empty_table(), settings, origin, representative=False)
    except MetersegError:
        if len(texts) <= 1:
            raise
        return flat.names
    return [name for name in flat.names if name in layout.columns or name in texts]


def read_frame(
    batches: Iterable[pa.RecordBatch],
    settings: InputSettings,
    origin: str,
    layout: Layout | None = None,
) -> Iterator[Readings]:
    """`batches` hold the `columns_to_read`, or those of a `frame_layout`."""
    for table in gathered(iter(batches), _BATCH_VALUES // (len(layout.values) if layout else 1)):
        if len(table):
            layout = layout or _layout(table[:SAMPLED_ROWS], settings, origin, representative=False)
            yield to_readings(
                numbered(table.select(layout.columns), None), layout, settings, origin
            )


def _layout(head: pa.Table, settings: InputSettings, origin: str, representative: bool) -> Layout:
    names = tuple(field.name for field in head.schema if not pa.types.is_nested(field.type))
    sample = Sample(Heading(origin, names), [[head.select(names)]], representative)
    layout = understand(sample, settings)
    if not layout.id_column and layout.shape != "meter_columns":
        raise sample.lacks(f"column '{PLAIN_ID}'", "id_column", PLAIN_ID)
    return layout
