"""Read and clean a file in this process, and keep all that comes of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from meterseg.cleaning.checks import check_input
from meterseg.cleaning.clean import clean
from meterseg.config import Settings
from meterseg.readers.plan import plan_input
from meterseg.readers.task import read_splits
from meterseg.storage import Location
from meterseg.tally import add_all


@dataclass
class Result:
    quality: pd.DataFrame  # by meter
    readings: pd.DataFrame  # the audit table, by meter and stamp
    unreadable: list[dict]
    tally: dict
    warnings: list[str]

    @property
    def measured(self):
        """Net kWh of the intervals that were measured."""
        rows = self.readings[~self.readings.missing & ~self.readings.skipped_hour]
        return rows.import_kwh.astype(float) - rows.export_kwh

    @property
    def values(self):
        return self.measured.round(5).tolist()

    @property
    def stamps(self):
        return self.measured.index.get_level_values("ts").strftime("%Y-%m-%d %H:%M").tolist()


def settings_of(cleaning=None, **given):
    return Settings(input=given, cleaning={"write_readings": True, **(cleaning or {})})


def read(path, split_bytes=None, cleaning=None, **given):
    settings = settings_of(cleaning, **given)
    plan = plan_input(Location.of(path), settings.input)
    tasks = plan.tasks(1, split_bytes and split_bytes / 1e6)
    return finish([part for splits in tasks for part in read_splits(splits)], settings)


def finish(parts, settings):
    runs = [pa.table({}), *(part.runs for part in parts)]
    blocks = list(clean(pa.concat_tables(runs, promote_options="permissive"), settings))
    tally = add_all(part.tally for part in [*parts, *blocks]) or {}
    warnings = check_input(tally, settings)
    return Result(
        pa.concat_tables(block.quality for block in blocks).to_pandas().set_index("meter_id"),
        pa.concat_tables(block.audit for block in blocks).to_pandas().set_index(["meter_id", "ts"]),
        [row for part in parts if part.unreadable for row in part.unreadable.to_pylist()],
        tally,
        warnings,
    )


def saved(folder, text, name="readings.csv", encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def plain(meters=2, days=2, minutes=60, start="2024-01-13", seed=0):
    """`meter_id`, `ts`, `kwh` in whole Wh."""
    stamps = pd.date_range(start, periods=days * 1440 // minutes, freq=f"{minutes}min")
    frame = pd.MultiIndex.from_product(
        [[f"00{7 + meter}" for meter in range(meters)], stamps], names=["meter_id", "ts"]
    ).to_frame(index=False)
    return frame.assign(kwh=np.random.default_rng(seed).integers(1, 2_000, len(frame)) / 1_000)


def assert_same(result, frame):
    expected = frame.set_index(["meter_id", "ts"]).kwh.sort_index()
    assert result.measured.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(result.measured, expected, rtol=1e-6, atol=1e-7)
