"""Run Python functions as Spark tasks, with nothing but the DataFrame API."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame, SparkSession

from meterseg.spark.failures import sent_to_driver

Item = TypeVar("Item")

CELLS = "key int, kind string, cell binary"
"""The only rows that Spark sees. A cell is an Arrow table, or a tally if its kind is TALLY."""
TALLY = ""

Cell = tuple[int, str, bytes | pa.Buffer]
_BATCH_BYTES = 1 << 24


def over_items(
    spark: SparkSession, items: Sequence[Item], task: Callable[[Item], Iterable[Cell]]
) -> DataFrame:
    """One task for each item."""
    sealed = [cloudpickle.dumps(item) for item in items]  # so that a task unpickles only its own

    def own_items(batches: Iterator[pa.RecordBatch]) -> Iterator[Cell]:
        for batch in batches:
            for index in batch["id"].to_pylist():
                yield from task(pickle.loads(sealed[index]))

    return over_batches(spark.range(0, len(items), 1, max(len(items), 1)), own_items)


def over_batches(
    frame: DataFrame, task: Callable[[Iterator[pa.RecordBatch]], Iterable[Cell]]
) -> DataFrame:
    """One task for each of the frame's partitions."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with sent_to_driver():
            yield from as_batches(task(iter(batches)))

    return frame.mapInArrow(run, CELLS)


def as_batches(cells: Iterable[Cell]) -> Iterator[pa.RecordBatch]:
    waiting: list[Cell] = []
    size_bytes = 0
    for cell in cells:
        waiting.append(cell)
        size_bytes += len(cell[2])
        if size_bytes >= _BATCH_BYTES:
            yield _batch(waiting)
            waiting, size_bytes = [], 0
    if waiting:
        yield _batch(waiting)


def _batch(cells: list[Cell]) -> pa.RecordBatch:
    keys, kinds, contents = zip(*cells, strict=True)
    return pa.record_batch(
        {
            "key": pa.array(keys, pa.int32()),
            "kind": pa.array(kinds, pa.string()),
            "cell": pa.concat_arrays([_binary(content) for content in contents]),
        }
    )


def _binary(content: bytes | pa.Buffer) -> pa.Array:
    """Without a copy. `pa.array` would take a memoryview too, but never frees it."""
    offsets = pa.array([0, len(content)], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(content)])
