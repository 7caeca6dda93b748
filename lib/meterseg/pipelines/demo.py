"""`demo`: segment a simulated fleet."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from meterseg.pipelines.job import Job, Outcome, Where
from meterseg.pipelines.segment import segment
from meterseg.simulation import Fleet

_FLEET = Fleet(meters=3000, days=28)


def demo(job: Job, out: Where) -> Outcome:
    folder = Path(job.enter_context(TemporaryDirectory(prefix="meterseg-demo-")))
    with job.progress.stage(f"Simulate {_FLEET.meters:,} meters"):
        _FLEET.write_lake(folder / "readings")
        pq.write_table(_FLEET.weather(), folder / "weather")
        pq.write_table(_FLEET.attributes(), folder / "meters")
    files = {name: str(folder / name) for name in ("weather", "meters")}
    job.settings = job.settings.but(
        {f"input.{name}": path for name, path in files.items()}
        | {"report.title": "Customer segments of a simulated fleet"}
    )
    outcome = segment(job, folder / "readings", out)
    return replace(outcome, headline=f"Simulated fleet: {outcome.headline}")
