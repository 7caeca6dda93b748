"""Time `segment` against the usual pipelines, whole process against whole process."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import ROOT, SUBMIT, WORK, Cost, measure, print_table, simulated_lake
from meterseg.simulation import Fleet

K = 8
RIVALS = {
    "spark": "The usual Spark pipeline",
    "duckdb": "DuckDB, pandas and scikit-learn",
    "scan": "Spark only scans and sums",
}


def cost_of(contender: str, lake: Path) -> Cost:
    with TemporaryDirectory(dir=WORK) as folder:
        out = Path(folder, "out")
        commands = {
            "meterseg": [SUBMIT, "segment", lake, out, "--k", K],
            "spark": [sys.executable, ROOT / "benchmarks/usual_spark.py", lake, out, K],
            "duckdb": [sys.executable, ROOT / "benchmarks/usual_duckdb.py", lake, out, K],
            "scan": [sys.executable, ROOT / "benchmarks/usual_spark.py", lake],
        }
        cost = measure(*commands[contender])
        for manifest in out.glob("runs/*/manifest.json"):
            print(json.loads(manifest.read_text())["seconds"], file=sys.stderr)
    print(f"{contender} on {lake.name}: {cost.seconds:.1f} s", file=sys.stderr)
    return cost


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--meters", type=int, default=40_000)
    parser.add_argument("--days", type=int, default=28)
    parser.add_argument("--against", default=",".join(RIVALS), help="%(default)s, some or none")
    options = parser.parse_args()
    rivals = [name for name in options.against.split(",") if name not in ("", "none")]
    if unknown := set(rivals) - set(RIVALS):
        parser.error(f"--against takes {', '.join(RIVALS)}, not {', '.join(unknown)}")

    lake = simulated_lake(Fleet(options.meters, options.days))
    cost_of("meterseg", simulated_lake(Fleet(500)))  # compiles the kernels
    ours = cost_of("meterseg", lake)
    costs = {"meterseg segment": ours} | {RIVALS[name]: cost_of(name, lake) for name in rivals}

    print(f"{options.meters:,} simulated meters x {options.days} days x 96 readings, K={K}\n")
    print_table(
        ["Pipeline", "Seconds", "Peak memory (GB)", "Time relative to meterseg"],
        [
            [name, f"{c.seconds:.1f}", f"{c.peak_gb:.1f}", f"{c.seconds / ours.seconds:.2f}x"]
            for name, c in costs.items()
        ],
    )


if __name__ == "__main__":
    main()
