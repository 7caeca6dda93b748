"""Tables that one pass leaves for later ones, so that the input is read only once."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from meterseg.output import Output
from meterseg.readers.cells import join_cells
from meterseg.spark.delivery import Delivery, deliver
from meterseg.spark.session import core_count
from meterseg.spark.tasks import over_batches, over_items
from meterseg.storage import Location
from meterseg.tally import Tally

Steps = Mapping[str, Callable[[pa.Table], Output]]
"""What to do with each piece of the named tables."""
Columns = Sequence[str] | None

_TASK_BYTES = 1 << 30


class Stage(Protocol):
    def run(self, steps: Steps, columns: Columns = None, into: Location | None = None) -> Tally:
        """One pass over at least these `columns`. Output tables are written `into` a folder."""


@dataclass(frozen=True)
class FileStage:
    """Arrow files, which outlive a lost executor and a crashed driver."""

    spark: SparkSession
    folder: Location
    on_driver: bool  # for a fleet so small that starting tasks would cost more than the work

    def run(self, steps: Steps, columns: Columns = None, into: Location | None = None) -> Tally:
        entries = [
            (name, entry)
            for name in steps
            for entry in (self.folder / name).list()
            if entry.extension == "arrow"
        ]
        files = [(name, self.folder.at(entry.path)) for name, entry in entries]
        delivery = Delivery.to(into)

        def task(own: list[tuple[str, Location]]) -> Iterator[Any]:
            pieces = ((name, piece) for name, file in own for piece in _read(file, columns))
            return delivery.send(steps[name](piece) for name, piece in pieces)

        if self.on_driver:
            *_, (_, _, tally) = task(files)
            return pickle.loads(tally)
        cores = core_count(self.spark)
        waves = 1 + sum(entry.size for _, entry in entries) // (cores * _TASK_BYTES)
        count = min(cores * waves, len(files))
        return deliver(over_items(self.spark, [files[n::count] for n in range(count)], task), into)


@dataclass(frozen=True)
class HeldStage:
    """Cells on the executors' disks, for an OUT that tasks can't open."""

    cells: DataFrame

    def run(self, steps: Steps, columns: Columns = None, into: Location | None = None) -> Tally:
        delivery = Delivery.to(into)

        def outputs(batches: Iterable[pa.RecordBatch]) -> Iterator[Output]:
            for batch in batches:
                for row in batch.to_pylist():
                    yield steps[row["kind"]](join_cells([row["cell"]]))

        wanted = self.cells.where(self.cells.kind.isin(list(steps)))
        return deliver(over_batches(wanted, lambda batches: delivery.send(outputs(batches))), into)


def _read(file: Location, columns: Columns) -> Iterator[pa.Table]:
    with file.open() as stream:
        names = pa.ipc.open_file(stream).schema.names
        wanted = [index for index, name in enumerate(names) if columns is None or name in columns]
        options = pa.ipc.IpcReadOptions(included_fields=wanted, use_threads=False)
        reader = pa.ipc.open_file(stream, options=options)
        for index in range(reader.num_record_batches):
            yield pa.table(reader.get_batch(index))
