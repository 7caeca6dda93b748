"""Where the tasks' outputs go: tables to a folder, and tallies to the driver."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from meterseg.output import Output
from meterseg.readers.cells import join_cells, to_cell
from meterseg.runs.parts import Format, write_parts
from meterseg.spark.failures import received_from_tasks
from meterseg.spark.tasks import TALLY, Cell
from meterseg.storage import Location
from meterseg.tally import Tally, add, add_all


@dataclass(frozen=True)
class Delivery:
    """Tasks write their own files where they can. Elsewhere the tables leave them as cells."""

    folder: Location | None
    file_format: Format = "parquet"

    @classmethod
    def to(cls, folder: Location | None, file_format: Format = "parquet") -> "Delivery":
        return cls(folder if folder and folder.open_to_tasks else None, file_format)

    def send(self, outputs: Iterable[Output]) -> Iterator[Cell]:
        """The tail of every task."""
        tally: Tally = {}

        def pieces() -> Iterator[tuple[str, pa.Table]]:
            nonlocal tally
            for output in outputs:
                tally = add(tally, output.tally)
                yield from output.tables.items()

        if self.folder:
            context = TaskContext.get()
            part = context.partitionId() if context else 0
            write_parts(pieces(), self.folder, part, self.file_format)
        else:
            yield from ((0, name, to_cell(table)) for name, table in pieces())
        yield 0, TALLY, pickle.dumps(tally)


def total(cells: DataFrame) -> Tally:
    """Run the tasks and add up their tallies."""
    with received_from_tasks():
        rows = cells.collect()
    return add_all(pickle.loads(row.cell) for row in rows if row.kind == TALLY) or {}


def held(cells: DataFrame) -> tuple[DataFrame, Tally]:
    """Run the tasks, and leave their tables on the executors' disks until `unpersist`."""
    cells = cells.persist(StorageLevel.DISK_ONLY)
    return cells, total(cells.where(cells.kind == TALLY))


def deliver(cells: DataFrame, folder: Location | None) -> Tally:
    """Run tasks that end in `Delivery.to(folder).send`."""
    if folder is None or folder.open_to_tasks:
        return total(cells)
    cells, tally = held(cells)
    try:
        with received_from_tasks():
            for (name,) in cells.where(cells.kind != TALLY).select("kind").distinct().collect():
                own = cells.where(cells.kind == name)
                schema = join_cells([own.take(1)[0].cell]).schema
                as_rows(own, schema).write.parquet(str(folder / name))
    finally:
        cells.unpersist()
    return tally


def as_rows(cells: DataFrame, arrow_schema: pa.Schema) -> DataFrame:
    """The rows in the cells of one table."""
    schema = from_arrow_schema(arrow_schema, prefer_timestamp_ntz=True)
    types = to_arrow_schema(schema)

    def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from join_cells(batch["cell"].to_pylist()).cast(types).to_batches()

    return cells.mapInArrow(rows, schema)
