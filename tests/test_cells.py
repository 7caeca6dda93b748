import gc

import numpy as np
import pyarrow as pa
import pytest

from meterseg.readers.cells import cut, join_cells
from meterseg.spark.tasks import as_batches


def runs(seed, rows=500):
    rng = np.random.default_rng(seed)
    values = [rng.random(size, np.float32) for size in rng.integers(0, 30, rows)]
    ids = rng.integers(0, 80, rows).astype(str)
    table = pa.table({"meter_id": ids, "kwh": pa.array(values, pa.large_list(pa.float32()))})
    return pa.concat_tables([table[7:200], table[200:]])


@pytest.mark.parametrize("partitions", [1, 7, 300])
def test_cutting_keeps_every_row_and_each_meter_in_one_cell(partitions):
    table = runs(partitions)
    parts = [join_cells([cell]) for _, cell in cut(table, partitions)]
    assert pa.concat_tables(parts).sort_by("meter_id") == table.sort_by("meter_id")
    assert sum(len(part["meter_id"].unique()) for part in parts) == len(table["meter_id"].unique())


def test_a_task_frees_the_cells_that_it_has_sent():
    table = runs(0)
    gc.collect()
    before = pa.total_allocated_bytes()
    assert sum(map(len, as_batches((key, "runs", cell) for key, cell in cut(table, 4)))) == 4
    assert pa.total_allocated_bytes() <= before
