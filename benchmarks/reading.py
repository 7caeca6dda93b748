"""Reading against the cost of parsing alone: benchmarks/reading.py [METERS]

Both sides use one thread per core, on the same file. meterseg plans its splits and packs every
reading into runs, as its Spark tasks do. pyarrow only parses.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from harness import WORK, print_table, simulated_lake
from meterseg.cleaning.clean import clean
from meterseg.config import Settings
from meterseg.readers.plan import plan_input
from meterseg.readers.task import read_splits
from meterseg.simulation import Fleet
from meterseg.storage import Location

CORES = len(os.sched_getaffinity(0))
REPEATS = 3


def long_csv(lake: Path, order: list[str]) -> Path:
    path = WORK / f"{lake.name}-by-{order[0]}.csv"
    if not path.exists():
        table = pq.read_table(lake, columns=["meter_id", "ts", "kwh"])
        table = table.sort_by([(name, "ascending") for name in order])
        table = table.set_column(1, "ts", table["ts"].cast(pa.timestamp("s")))
        unfinished = path.with_suffix(".unfinished")
        arrow_csv.write_csv(table, unfinished, arrow_csv.WriteOptions(quoting_style="none"))
        unfinished.rename(path)
    return path


def read_and_pack(path: Path) -> list[pa.Table]:
    tasks = plan_input(Location.of(path), Settings().input).tasks(CORES)
    with ThreadPoolExecutor(CORES) as pool:
        parts = pool.map(lambda splits: [part.runs for part in read_splits(splits)], tasks)
        return [runs for part in parts for runs in part]


def read_and_clean(path: Path) -> None:
    for _ in clean(pa.concat_tables(read_and_pack(path)), Settings()):
        pass


def seconds(work, path: Path) -> tuple[float, float]:
    """The least wall time and processor time of a few runs."""
    costs = []
    for _ in range(REPEATS):
        wall, processor = time.perf_counter(), time.process_time()
        work(path)
        costs.append((time.perf_counter() - wall, time.process_time() - processor))
    return min(wall for wall, _ in costs), min(processor for _, processor in costs)


def main(meters: int) -> None:
    lake = simulated_lake(Fleet(meters))
    cases = [
        ("CSV by meter", long_csv(lake, ["meter_id", "ts"]), read_and_pack, arrow_csv.read_csv),
        ("CSV by time", long_csv(lake, ["ts", "meter_id"]), read_and_pack, arrow_csv.read_csv),
        ("Parquet by day", lake, read_and_pack, pq.read_table),
        ("Parquet by day, cleaned on one core", lake, read_and_clean, pq.read_table),
    ]
    rows = []
    for name, path, ours, theirs in cases:
        tasks = len(plan_input(Location.of(path), Settings().input).tasks(CORES))
        (wall, processor), (their_wall, their_processor) = (
            seconds(ours, path),
            seconds(theirs, path),
        )
        ratios = f"{wall / their_wall:.2f}", f"{processor / their_processor:.2f}"
        rows.append([name, tasks, f"{wall:.2f}", f"{their_wall:.2f}", *ratios])
    print(f"{meters:,} simulated meters, 28 days of 15 minutes, {CORES} cores\n")
    print_table(["Input", "Tasks", "meterseg, s", "pyarrow, s", "Ratio", "Processor ratio"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
