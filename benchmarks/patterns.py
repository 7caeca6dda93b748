"""Time `patterns` against reading and cleaning alone, or show the steel plant's patterns."""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from harness import PUBLIC_DATA, SUBMIT, WORK, Cost, measure, print_table, simulated_lake
from meterseg.simulation import Fleet

BANDS_KW = {"Under 40 kW": 40, "40 to 60 kW": 60, "Over 60 kW": float("inf")}


def cost_of_patterns(lake: Path) -> Cost:
    with TemporaryDirectory(dir=WORK) as out:
        return measure(SUBMIT, "patterns", lake, out)


def speed(fleet: Fleet) -> None:
    lake = simulated_lake(fleet)
    cost_of_patterns(simulated_lake(Fleet(500)))  # compiles the kernels
    costs = {"inspect": measure(SUBMIT, "inspect", lake), "patterns": cost_of_patterns(lake)}
    reading = costs["inspect"].seconds
    print(f"{fleet.meters:,} simulated meters x {fleet.days} days x 96 readings\n")
    print_table(
        ["Job", "Seconds", "Peak memory (GB)", "Time relative to inspect"],
        [
            [name, f"{cost.seconds:.1f}", f"{cost.peak_gb:.1f}", f"{cost.seconds / reading:.2f}x"]
            for name, cost in costs.items()
        ],
    )


def steel_plant() -> None:
    readings = PUBLIC_DATA / "steel_plant" / "readings.parquet"
    with TemporaryDirectory() as out:
        measure(SUBMIT, "patterns", readings, out, "--set", "input.stamps=end_same_date")
        (run,) = Path(out, "runs").iterdir()
        patterns, days = (pd.read_parquet(run / name) for name in ("patterns", "pattern_days"))
    bands = pd.cut(days["mean_kw"], [0, *BANDS_KW.values()], labels=list(BANDS_KW))
    counts = pd.crosstab(days["pattern"], bands, dropna=False)
    print_table(
        ["Pattern", "Days", "On rest days", "Mean kW", *BANDS_KW],
        [
            [row.pattern, row.days, row.rest_days, f"{row.mean_kw:.0f}", *counts.loc[row.pattern]]
            for row in patterns.itertuples()
        ],
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--meters", type=int, default=40_000)
    parser.add_argument("--days", type=int, default=28)
    parser.add_argument("--steel-plant", action="store_true")
    options = parser.parse_args()
    if options.steel_plant:
        steel_plant()
    else:
        speed(Fleet(options.meters, options.days))


if __name__ == "__main__":
    main()
