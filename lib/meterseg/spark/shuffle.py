"""The one shuffle: tasks cut tables by meter into binary cells, and Spark moves the cells."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from meterseg.output import Output
from meterseg.readers.cells import cut, join_cells, to_cell
from meterseg.spark.failures import sent_to_driver
from meterseg.spark.tasks import CELLS, TALLY, Cell, as_batches, over_batches, over_items
from meterseg.tally import Tally, add, add_all

_FLUSH_BYTES = 1 << 26

FileReader = Callable[[], Iterable[Output]]
FrameReader = Callable[[Iterator[pa.RecordBatch]], Iterable[Output]]


@dataclass(frozen=True)
class Feed:
    """Rows on their way into the shuffle: from tasks that open files, or from Spark's reader."""

    readers: Sequence[FileReader] = ()
    frames: Sequence[tuple[DataFrame, FrameReader]] = field(default=())


def shuffle(spark: SparkSession, feeds: Sequence[Feed], partitions: int) -> DataFrame:
    """Cells, such that all rows with the same `meter_id` are in one partition."""

    def through(frame: DataFrame, read: FrameReader) -> DataFrame:
        return over_batches(frame, lambda batches: _cells(read(batches), partitions))

    parts = [through(*frame) for feed in feeds for frame in feed.frames]
    if readers := [reader for feed in feeds for reader in feed.readers]:
        parts.append(over_items(spark, readers, lambda read: _cells(read(), partitions)))
    return reduce(lambda left, right: left.union(right), parts).repartition(partitions, "key")


def over_partitions(shuffled: DataFrame, task: Callable[[Output], Iterable[Cell]]) -> DataFrame:
    """A pandas UDF that hands `task` all that was sent to its partition."""

    def run(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        with sent_to_driver():
            for batch in as_batches(task(_received(frames))):
                yield batch.to_pandas()

    return shuffled.mapInPandas(run, CELLS)


def _received(frames: Iterable[pd.DataFrame]) -> Output:
    cells = defaultdict(list)
    for frame in frames:
        for kind, cell in zip(frame["kind"], frame["cell"], strict=True):
            cells[kind].append(cell)
    tally = add_all(map(pickle.loads, cells.pop(TALLY, []))) or {}
    return Output(tally, {kind: join_cells(cells.pop(kind)) for kind in list(cells)})


def _cells(outputs: Iterable[Output], partitions: int) -> Iterator[Cell]:
    keys = partition_keys(partitions)
    waiting: dict[str, list[pa.Table]] = defaultdict(list)
    tally: Tally = {}
    size_bytes = 0

    def flush() -> Iterator[Cell]:
        while waiting:
            kind, tables = waiting.popitem()
            table = pa.concat_tables(tables, promote_options="permissive")
            if "meter_id" in table.column_names and not table["meter_id"].null_count:
                yield from ((keys[owner], kind, cell) for owner, cell in cut(table, partitions))
            else:
                yield keys[len(table) % partitions], kind, to_cell(table)

    for output in outputs:
        tally = add(tally, output.tally)
        for kind, table in output.tables.items():
            waiting[kind].append(table)
            size_bytes += table.nbytes
        if size_bytes >= _FLUSH_BYTES:
            yield from flush()
            size_bytes = 0
    yield from flush()
    yield keys[0], TALLY, pickle.dumps(tally)


@cache
def partition_keys(partitions: int) -> list[int]:
    """For each partition, a key that Spark's Murmur3 sends there.

    With keys 0, 1, 2, ... a third of the partitions would stay empty and others get several
    shares. Only the balance depends on this, never a result.
    """

    def rotated(bits: np.ndarray, places: int) -> np.ndarray:
        return bits << np.uint32(places) | bits >> np.uint32(32 - places)

    keys = np.arange(32 * partitions, dtype=np.uint32)
    state = np.uint32(42) ^ rotated(keys * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    state = (rotated(state, 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for places, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> np.uint32(places)) * np.uint32(factor)
    chosen = np.arange(partitions)
    chosen[state.view(np.int32) % partitions] = keys
    return chosen.tolist()
