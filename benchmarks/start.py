"""What a small job costs, against starting Spark and running one trivial pandas UDF."""

import os
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from harness import PUBLIC_DATA, ROOT, SUBMIT, job_cost, measure, print_table

TRIVIAL = f"""
import sys
sys.path.insert(0, {str(ROOT / "benchmarks")!r})
from usual_spark import session
session().range(2).mapInPandas(lambda frames: frames, "id long").collect()
"""


def refusal_seconds(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([SUBMIT, *arguments], capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    homes = PUBLIC_DATA / "swiss_homes" / "readings.parquet"
    job_cost("segment", homes)
    work = {
        "Start Spark and run a trivial pandas UDF": lambda: (
            measure(sys.executable, "-c", TRIVIAL).seconds
        ),
        "`segment` on the Swiss homes": lambda: job_cost("segment", homes).seconds,
        "`--help`": lambda: refusal_seconds("--help"),
        "A misspelt setting": lambda: refusal_seconds("segment", "a", "b", "--set", "job.x=1"),
    }
    seconds = {name: median(timed() for _ in range(3)) for name, timed in work.items()}
    with TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        seconds["`segment`, with no kernel compiled"] = job_cost("segment", homes).seconds
    trivial = next(iter(seconds.values()))
    rows = [[name, f"{own:.1f}", f"{own / trivial:.2f}x"] for name, own in seconds.items()]
    print_table(["Work", "Seconds", "Relative"], rows)


if __name__ == "__main__":
    main()
