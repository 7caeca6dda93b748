"""Any layout, order, split and zone gives the same cleaned readings."""

import numpy as np
import pandas as pd
import pytest

from readers.reading import read
from readers.rewriting import WRITERS, nem12

# Clock changes at 02:00, at 01:00, at midnight and in the south, and a zone with none.
CHANGES = [
    ("Europe/Zurich", "2023-10-29"),
    ("Europe/Zurich", "2024-03-31"),
    ("Europe/London", "2023-10-29"),
    ("America/New_York", "2024-03-10"),
    ("America/Havana", "2023-11-05"),
    ("Australia/Sydney", "2024-04-07"),
    ("America/Santiago", "2024-04-06"),
    ("America/Santiago", "2023-09-03"),
    ("Asia/Kolkata", "2024-02-29"),
]


def fleet(zone, day, minutes, rng):
    around = pd.date_range(
        pd.Timestamp(day, tz="UTC") - pd.Timedelta("3D"), periods=7 * 96, freq="15min"
    ).tz_convert(zone)
    wall = around.tz_localize(None)
    near = abs(wall.floor("D") - pd.Timestamp(day)) <= pd.Timedelta("1D")
    stamps = around[near & (wall.minute % minutes == 0)]
    frame = pd.MultiIndex.from_product(
        [["00731", "80412"], stamps], names=["meter_id", "ts"]
    ).to_frame(index=False)
    wh = rng.choice(np.arange(1, 3_000), len(frame), replace=False)
    return frame.assign(kwh=wh / 1_000 * np.where(rng.random(len(frame)) < 0.2, -1, 1))


def check(result, frame, minutes, layout=None):
    sides = pd.DataFrame(
        {"import_kwh": frame.kwh.clip(lower=0), "export_kwh": -frame.kwh.clip(upper=0)}
    )
    totals = sides.groupby(frame.meter_id).sum()
    assert result.quality.index.tolist() == totals.index.tolist()
    np.testing.assert_allclose(result.quality[totals.columns], totals, rtol=1e-6)
    assert result.quality.readings.tolist() == frame.groupby("meter_id").size().tolist()
    assert set(result.quality.interval_minutes) == {minutes}
    expected = sides.groupby([frame.meter_id, frame.ts.dt.tz_localize(None)]).sum()
    got = result.readings[~result.readings.skipped_hour]
    assert got.index.tolist() == expected.index.tolist()
    wrong = ~np.isclose(got[expected.columns], expected, rtol=1e-6, atol=1e-7).all(axis=1)
    # In autumn two intervals end at one such stamp, and nothing says which value is whose.
    assert wrong.sum() <= (2 * len(totals) if layout == "ends_on_the_new_clock" else 0)
    assert not got[["missing", "conflict", "estimated"]].any(axis=None)
    assert not result.warnings


@pytest.mark.parametrize("layout", WRITERS)
@pytest.mark.parametrize("case", range(len(CHANGES)), ids=["-".join(change) for change in CHANGES])
def test_energy_is_conserved_interval_by_interval(tmp_path, layout, case):
    rng = np.random.default_rng([case, len(layout)])
    (zone, day), minutes = CHANGES[case], int(rng.choice([15, 30, 60]))
    frame = fleet(zone, day, minutes, rng)
    settings = WRITERS[layout](frame, tmp_path, rng)
    size = sum(file.stat().st_size for file in tmp_path.iterdir())
    split_bytes = size // rng.integers(1, 5)
    check(read(tmp_path, split_bytes, timezone=zone, **settings), frame, minutes, layout)


@pytest.mark.parametrize("split_bytes", [None, 333, 1_000])
def test_nem12_conserves_energy_in_any_split(tmp_path, split_bytes):
    rng = np.random.default_rng(0)
    frame = fleet("Australia/Brisbane", "2024-04-07", 30, rng)
    nem12(frame, tmp_path, rng)
    check(read(tmp_path, split_bytes), frame, 30)


@pytest.mark.parametrize("layout", WRITERS)
def test_a_period_keeps_exactly_its_own_intervals(tmp_path, layout):
    rng = np.random.default_rng(1)
    frame = fleet("Europe/Zurich", "2023-10-29", 30, rng)
    settings = WRITERS[layout](frame, tmp_path, rng)
    result = read(
        tmp_path, timezone="Europe/Zurich", start="2023-10-29", end="2023-10-29", **settings
    )
    check(result, frame[frame.ts.dt.day == 29], 30, layout)
