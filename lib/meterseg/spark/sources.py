"""The readings of a job: files that tasks open themselves, or rows from Spark's own reader."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_type

from meterseg.config import Settings
from meterseg.config.input import InputSettings
from meterseg.output import Output
from meterseg.readers.files import DataFile
from meterseg.readers.frames import columns_to_read, read_frame
from meterseg.readers.plan import InputPlan
from meterseg.readers.readings import Split
from meterseg.readers.task import Packed, pack_all, read_splits
from meterseg.spark.shuffle import Feed

RUNS, UNREADABLE = "runs", "unreadable_rows"


@dataclass(frozen=True)
class Source:
    feed: Callable[[int], Feed]  # given the number of cores
    estimated_readings: int
    description: dict[str, Any]  # for the manifest
    files: Sequence[DataFile] | None = None  # where they alone decide what is read


def file_source(plan: InputPlan, settings: Settings) -> Source:
    def feed(cores: int) -> Feed:
        tasks = plan.tasks(cores, settings.job.split_megabytes)
        return Feed([partial(_read_files, splits) for splits in tasks])

    description = {
        "readings": str(plan.location),
        "read_by": "tasks",
        "files": len(plan.files),
        "bytes": plan.size_bytes,
    }
    return Source(feed, plan.estimated_readings, description, plan.files)


def frame_source(frame: DataFrame, name: str, settings: Settings) -> Source:
    names = columns_to_read(_arrow_schema(frame), settings.input, name)
    frame = frame.select(*("`" + column.replace("`", "``") + "`" for column in names))
    feed = Feed(frames=[(frame, partial(_read_rows, settings=settings.input, origin=name))])
    return Source(lambda _: feed, frame.count(), {"readings": name, "read_by": "spark"})


def _read_files(splits: list[Split]) -> Iterator[Output]:
    return map(_output, read_splits(splits))


def _read_rows(
    batches: Iterable[pa.RecordBatch], settings: InputSettings, origin: str
) -> Iterator[Output]:
    return map(_output, pack_all(read_frame(map(_in_utc, batches), settings, origin)))


def _output(packed: Packed) -> Output:
    unreadable = {UNREADABLE: packed.unreadable} if packed.unreadable else {}
    return Output(packed.tally, {RUNS: packed.runs, **unreadable})


def _in_utc(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spark labels instants with the session's zone, which says nothing about the meters."""
    fields = [
        field.with_type(pa.timestamp("us", "UTC")) if getattr(field.type, "tz", None) else field
        for field in batch.schema
    ]
    return batch.cast(pa.schema(fields))


def _arrow_schema(frame: DataFrame) -> pa.Schema:
    def arrow_type(spark_type: Any) -> pa.DataType:
        try:
            return to_arrow_type(spark_type)
        except TypeError:  # no reading is held in such a column
            return pa.null()

    return pa.schema((field.name, arrow_type(field.dataType)) for field in frame.schema)
