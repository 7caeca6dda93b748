"""How `segment` grows with the meters and the days, and how the files' layout affects it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import job_cost, made_once, print_table, simulated_lake
from meterseg.simulation import Fleet

METERS = 20_000
SMALL_FILES = 10_000


def layouts(lake: Path) -> dict[str, Path]:
    def rows() -> pa.Table:
        return pq.read_table(lake, columns=["meter_id", "ts", "kwh"], read_dictionary=["meter_id"])

    def in_order(key: str) -> pa.Table:
        table = rows().unify_dictionaries().combine_chunks()
        column = table[key].chunk(0)
        order = np.argsort(getattr(column, "indices", column).to_numpy(), kind="stable")
        return table.take(order).cast(table.schema.set(0, pa.field("meter_id", pa.string())))

    def write(key: str, files: int):
        def into(folder: Path) -> None:
            table = in_order(key)
            step = -(-len(table) // files)
            for part in range(files):
                pq.write_table(table.slice(part * step, step), folder / f"{part:05}.parquet")

        return made_once(f"{lake.name}-by-{key}-in-{files}", into)

    return {
        "By day, then meter": lake,
        "Sorted by time": write("ts", 28),
        "Sorted by meter": write("meter_id", 28),
        "One file": write("meter_id", 1),
        f"{SMALL_FILES:,} files": write("meter_id", SMALL_FILES),
    }


def main() -> None:
    job_cost("segment", simulated_lake(Fleet(500)))  # compiles the kernels
    fleets = [Fleet(METERS), Fleet(10 * METERS), Fleet(METERS, days=280)]
    costs = [job_cost("segment", simulated_lake(fleet), "--k", 8) for fleet in fleets]
    print_table(
        ["Meters x days", "Seconds", "Relative", "Python driver (GB)", "All processes (GB)"],
        [
            [
                f"{fleet.meters:,} x {fleet.days}",
                f"{cost.seconds:.1f}",
                f"{cost.seconds / costs[0].seconds:.1f}x",
                f"{cost.driver_gb:.2f}",
                f"{cost.peak_gb:.1f}",
            ]
            for fleet, cost in zip(fleets, costs, strict=True)
        ],
    )
    inputs = layouts(simulated_lake(Fleet(2 * METERS)))
    seconds = {name: job_cost("segment", path, "--k", 8).seconds for name, path in inputs.items()}
    best = min(seconds.values())
    print()
    print_table(
        [f"Layout of {2 * METERS:,} meters", "Seconds", "Relative to the best"],
        [[name, f"{own:.1f}", f"{own / best:.2f}x"] for name, own in seconds.items()],
    )


if __name__ == "__main__":
    main()
