"""Cleaning, against pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from meterseg.cleaning import series
from meterseg.cleaning.in_process import clean_in_process
from meterseg.config import Settings
from meterseg.errors import DataError, SettingsError
from meterseg.readers.plan import plan_input
from meterseg.storage import Location
from public_data import public
from readers.reading import assert_same, plain, read


@pytest.fixture
def cleaned(tmp_path):
    def run(frame, rows_per_group=None, **settings):
        table = pa.Table.from_pandas(frame, preserve_index=False)
        pq.write_table(table, tmp_path / "readings.parquet", row_group_size=rows_per_group)
        return read(tmp_path, **settings)

    return run


def spoiled(seed):
    """Every interval, with export, gaps, empty values, repeats and conflicts."""
    rng = np.random.default_rng(seed)
    frame = pd.concat(
        plain(1, 9, minutes, seed=seed + minutes).assign(meter_id=f"m{minutes:02}")
        for minutes in (1, 2, 5, 10, 15, 20, 30, 60)
    ).sample(frac=0.95, random_state=rng)
    frame["kwh"] -= 0.3
    again = frame.sample(frac=0.05, random_state=rng)
    others = again[::2].assign(
        kwh=again.kwh[::2].to_numpy() + rng.choice([-0.5, 0.5, np.nan], len(again[::2]))
    )
    frame = pd.concat([frame, again, others], ignore_index=True)
    return frame.assign(kwh=frame.kwh.astype(np.float32))


def totals(kwh):
    kwh = kwh.astype(float)
    sides = {"import_kwh": kwh.clip(lower=0), "export_kwh": -kwh.clip(upper=0)}
    return pd.DataFrame(sides).groupby("meter_id", observed=True).sum()


@pytest.mark.parametrize("seed", range(2))
def test_repeats_count_once_and_the_largest_of_a_conflict_wins(cleaned, seed):
    frame = spoiled(seed)
    result = cleaned(frame)
    stamps = frame.dropna().groupby(["meter_id", "ts"]).kwh
    quality, expected = result.quality, totals(stamps.max())
    assert_same(result, stamps.max().reset_index())
    np.testing.assert_allclose(quality[expected.columns], expected, rtol=1e-9)
    assert quality.interval_minutes.tolist() == [int(name[1:]) for name in quality.index]
    for column, counts in {
        "readings": stamps.size() > 0,
        "repeated_readings": stamps.size() - 1,
        "conflicting_readings": stamps.nunique() > 1,
    }.items():
        assert quality[column].tolist() == counts.groupby("meter_id").sum().tolist()
    conflicts = result.readings[result.readings.conflict]
    assert conflicts.index.tolist() == stamps.max().index[stamps.nunique() > 1].tolist()
    assert set(stamps.get_group(conflicts.index[0])) <= set(conflicts.read_kwh.iloc[0])


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: n,
        lambda n: n.map("v{}".format),
        lambda n: pd.to_datetime(n, unit="D"),
        lambda n: pd.to_datetime(n + 19_000, unit="D").astype(str),
    ],
)
def test_the_later_revision_wins(cleaned, spell):
    rng = np.random.default_rng(0)
    frame = pd.concat(
        plain(seed=n).sample(frac=0.6, random_state=rng).assign(n=n) for n in (1, 2, 10)
    )
    result = cleaned(frame.assign(revision=spell(frame.n)).drop(columns="n"))
    assert_same(result, frame.sort_values("n").drop_duplicates(["meter_id", "ts"], keep="last"))
    assert not result.readings.conflict.any()


def test_order_splits_and_blocks_change_nothing(cleaned, monkeypatch):
    frame = spoiled(3).query("meter_id > 'm05'")
    expected = cleaned(frame.sort_values(["meter_id", "ts"]))
    monkeypatch.setattr(series, "_BLOCK_READINGS", 500)
    for order in (frame, frame.sort_values("ts", ascending=False)):
        result = cleaned(order, 300, split_bytes=5_000)
        pd.testing.assert_frame_equal(result.quality, expected.quality, check_exact=True)
        pd.testing.assert_frame_equal(result.readings, expected.readings, check_exact=True)


def test_short_gaps_get_a_straight_line_even_across_midnight(cleaned):
    frame = plain(1, 3, 15)
    frame.loc[[10, 30, 31, 32, *range(92, 100)], "kwh"] = np.nan
    result = cleaned(frame.dropna())
    np.testing.assert_allclose(result.readings.import_kwh, frame.kwh.interpolate(), rtol=1e-6)
    assert result.readings.interpolated.tolist() == frame.kwh.isna().tolist()
    assert result.quality.estimated_share.item() == pytest.approx(12 / 288)
    assert result.quality.import_kwh.item() == pytest.approx(frame.kwh.sum())


@pytest.mark.parametrize(("day", "like"), [(17, [15, 16, 18, 19]), (20, [13, 14, 21, 27])])
def test_long_gaps_get_the_mean_of_the_nearest_like_days(cleaned, day, like):
    frame = plain(1, 15, 30)
    hours = frame.ts.dt.hour.between(8, 10)
    gap = hours & (frame.ts.dt.day == day)
    filled = cleaned(frame[~gap]).readings[gap.to_numpy()]
    donors = frame[hours & frame.ts.dt.day.isin(like)]
    np.testing.assert_allclose(
        filled.import_kwh, donors.groupby(donors.ts.dt.time).kwh.mean(), rtol=1e-6
    )
    assert (filled.estimated & filled.missing & ~filled.interpolated).all()


def test_only_valid_days_are_filled_and_no_day_is_invented(cleaned):
    frame = plain(3, 12, 30)
    day = frame.ts.dt.day
    kept = frame[(np.random.default_rng(0).random(len(frame)) < 0.8) & (day != 15)]
    result = cleaned(kept)
    valid = kept.groupby(["meter_id", kept.ts.dt.day]).size() >= 0.8 * 48
    assert 0.2 < valid.mean() < 0.8
    rows = result.readings.reset_index()
    by_day = rows.groupby(["meter_id", rows.ts.dt.day])
    assert by_day.valid_day.all().to_dict() == valid.to_dict()
    assert (by_day.import_kwh.count() == 48).to_dict() == valid.to_dict()
    assert result.quality.valid_days.tolist() == valid.groupby("meter_id").sum().tolist()


def test_stray_stamps_stretch_nothing(cleaned):
    frame = plain().astype({"ts": "datetime64[s]"})
    strays = frame[:3].assign(
        ts=np.array(["1970-01-01", "9999-12-31", "1970-01-01"], "datetime64[s]"),
        meter_id=["007", "007", "unset"],
    )
    result = cleaned(pd.concat([frame, strays]))
    assert_same(result, frame)
    assert len(result.readings) == len(frame)
    assert result.quality.stray_stamps.to_dict() == {"007": 2, "008": 0, "unset": 1}
    assert "3 readings dated before 1990" in result.warnings[0]


def test_meters_without_usable_readings_keep_their_row(cleaned):
    frame = plain(4, 4)
    frame.loc[frame.meter_id == "007", "kwh"] = np.nan
    frame = frame[(frame.meter_id != "008") | (frame.ts == frame.ts[0])]
    frame = frame[(frame.meter_id != "009") | (frame.ts.dt.hour == 0)]
    quality = cleaned(frame).quality.loc[["007", "008", "009", "0010"]]
    assert quality.readings.tolist() == [0, 1, 4, 96]
    assert quality.valid_days.tolist() == [0, 0, 0, 4]
    assert quality.interval_minutes.fillna(0).tolist() == [60, 0, 1_440, 60]


def test_impossible_values_count_as_missing_but_a_smelter_does_not(cleaned):
    frame = plain(2, 3)
    frame.loc[frame.meter_id == "008", "kwh"] *= 50_000
    expected = frame.drop([5, 9, 20])
    frame.loc[[5, 9, 20], "kwh"] = [99_999, np.inf, -1e12]
    result = cleaned(frame)
    assert_same(result, expected)
    flagged = result.readings[result.readings.impossible]
    assert flagged.interpolated.all()
    np.testing.assert_allclose(np.concatenate(flagged.read_kwh.tolist()), [99_999, np.inf, -1e12])


def test_a_day_of_one_value_is_flagged_and_kept(cleaned):
    frame = plain(1, 8)
    for start, hours, kwh in [(5, 24, 0), (40, 23, 0), (100, 50, 0.25)]:
        frame.loc[start : start + hours - 1, "kwh"] = kwh
    result = cleaned(frame)
    length = frame.groupby((frame.kwh.diff() != 0).cumsum()).kwh.transform("size")
    assert result.readings.stuck.tolist() == (length >= 24).tolist()
    assert_same(result, frame)


def test_a_reconfigured_meter_gets_its_coarser_interval(cleaned):
    frame = pd.concat([plain(1, 4, 60), plain(1, 4, 15, "2024-01-17")])
    hourly = frame.groupby(["meter_id", frame.ts.dt.floor("h")]).kwh.sum().reset_index()
    assert_same(cleaned(pd.concat([frame, frame])), hourly)
    minutes = np.where(frame.ts < "2024-01-17", 60, 15)
    power = frame.assign(ts=frame.ts + minutes * pd.Timedelta("1min"), kwh=frame.kwh * 60 / minutes)
    assert_same(cleaned(power, unit="kW", stamps="end"), hourly)


def test_stamps_a_few_seconds_off_fall_in_their_own_interval(cleaned):
    frame = plain(minutes=15)
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-9, 9, len(frame)), unit="s")
    assert_same(cleaned(frame.assign(ts=frame.ts + jitter)), frame)


def autumn():
    stamps = pd.date_range("2023-10-28", "2023-10-30 23:45", freq="15min", tz="Europe/Zurich")
    return plain(1, 4, 15)[: len(stamps)].assign(ts=stamps.tz_localize(None))


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("constant", [False, True])
def test_both_autumn_hours_count_even_when_equal_or_sent_twice(cleaned, copies, constant):
    frame = autumn().assign(**{"kwh": 0.5} if constant else {})
    result = cleaned(pd.concat([frame] * copies), timezone="Europe/Zurich")
    assert_same(result, frame.groupby(["meter_id", "ts"]).kwh.sum().reset_index())
    assert result.quality.readings.item() == 3 * 96 + 4
    assert result.readings.repeated_hour.sum() == 4


@pytest.mark.parametrize("stamps", ["start", "end"])
def test_a_hidden_clock_change_asks_for_the_zone(cleaned, stamps):
    frame = autumn()
    frame["ts"] += pd.Timedelta("15min") * int(stamps == "end")
    with pytest.raises(SettingsError, match=r"2023-10-29 02:00 comes twice.*--timezone"):
        cleaned(frame, stamps=stamps)


def test_an_hour_that_a_logger_repeats_in_spring_is_never_summed(cleaned):
    frame = plain(1, 3, 15, "2024-03-30")
    frame = frame[~frame.ts.between("2024-03-31 02:00", "2024-03-31 02:45")]
    again = frame[frame.ts.between("2024-03-31 01:00", "2024-03-31 01:45")]
    result = cleaned(pd.concat([frame, again, again[:1].assign(kwh=0)]), timezone="Europe/Zurich")
    assert_same(result, frame)
    assert result.readings[["skipped_hour", "conflict", "missing"]].sum().tolist() == [4, 1, 0]


def test_limits_on_one_meter_and_on_scattered_dates(cleaned, monkeypatch):
    minutes = np.arange(80_000) // 2 * 1_440 + np.arange(80_000) % 2
    stamps = np.datetime64("1990-01-02T00:00:00") + minutes.astype("timedelta64[m]")
    scattered = pd.concat(
        pd.DataFrame({"meter_id": name, "ts": stamps, "kwh": 1.0}) for name in "ab"
    )
    with pytest.raises(DataError, match="too scattered"):
        cleaned(scattered)
    monkeypatch.setattr(series, "MAX_METER_READINGS", 40)
    with pytest.raises(DataError, match="One meter has 48 readings"):
        cleaned(plain())


@pytest.mark.parametrize("name", ["solar_homes", "swiss_homes", "lcl_london_small", "sgsc_small"])
def test_public_totals_agree_with_pandas(name):
    path = public(f"{name}/readings.parquet")
    blocks = list(clean_in_process(plan_input(Location.of(path), Settings().input), Settings()))
    quality = pa.concat_tables(block.quality for block in blocks).to_pandas().set_index("meter_id")
    frame = pd.read_parquet(path, columns=["meter_id", "ts", "kwh"], read_dictionary=["meter_id"])
    expected = totals(frame.groupby(["meter_id", "ts"], observed=True).kwh.max())
    np.testing.assert_allclose(quality.loc[expected.index, expected.columns], expected, rtol=1e-5)
    assert all(block.audit is None for block in blocks)
