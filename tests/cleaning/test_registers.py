"""Cumulative registers, and the channels of one meter."""

import numpy as np
import pandas as pd
import pytest

from meterseg.errors import SettingsError
from readers.reading import assert_same, plain, read


@pytest.fixture
def home():
    """Four days of intervals, and the register as it stood at the start of each."""
    frame = plain(1, 4, 30)
    return frame.assign(register=frame.kwh.cumsum() - frame.kwh + 87_654.321)


def read_register(folder, frame, **settings):
    frame[["meter_id", "ts"]].assign(kwh=frame.register.round(3)).to_csv(
        folder / "r.csv", index=False
    )
    return read(folder, **settings)


def test_large_reads_keep_their_last_digit(tmp_path, home):
    assert_same(read_register(tmp_path, home.assign(register=home.register + 9e6)), home[:-1])


def test_rollover(tmp_path, home):
    wrapped = (home.register - home.register[50] - 0.001) % 100_000
    assert_same(read_register(tmp_path, home.assign(register=wrapped)), home[:-1])


@pytest.mark.parametrize("new_start", [0, 3.2, 87_000, 88_500, 5e6])
def test_a_meter_swap_costs_one_interval(tmp_path, home, new_start):
    home.loc[100:, "register"] += new_start - home.register[100]
    result = read_register(tmp_path, home)
    assert_same(result, home[:-1].drop(99))
    assert result.readings.interpolated.iloc[99]


@pytest.mark.parametrize("wrong", [[0], [0, 0, 0], [999_999], [12.5], [np.nan, np.nan]])
def test_a_bad_read_loses_no_energy(tmp_path, home, wrong):
    home.loc[60 : 59 + len(wrong), "register"] = wrong
    result = read_register(tmp_path, home, cumulative=True)
    spread = list(range(59, 60 + len(wrong)))
    home.loc[spread, "kwh"] = home.kwh[spread].mean()
    assert_same(result, home[:-1])
    assert np.flatnonzero(result.readings.estimated & ~result.readings.missing).tolist() == spread


def test_a_long_gap_counts_in_the_total_but_invents_no_day(tmp_path, home):
    result = read_register(tmp_path, home.drop(range(40, 110)))
    assert result.quality.import_kwh.item() == pytest.approx(home.kwh[:-1].sum())
    assert_same(result, home[:-1].drop(range(39, 110)))


def test_a_net_register_runs_backwards_under_export(tmp_path, home):
    home["kwh"] -= 0.6
    home["register"] = home.kwh.cumsum() - home.kwh + 5_000
    assert_same(read_register(tmp_path, home, cumulative=True), home[:-1])


def test_a_register_that_the_sample_missed_stops_the_job(tmp_path):
    frame = plain(5_000, 2)
    frame["kwh"] = frame.groupby("meter_id").kwh.cumsum()
    frame.sort_values("ts").to_parquet(tmp_path / "r.parquet", index=False)
    with pytest.raises(SettingsError, match=r"input\.cumulative=true"):
        read(tmp_path)


def test_import_and_export_of_one_interval_are_not_netted(tmp_path):
    frame = plain(1)
    frame.assign(export_kwh=-0.25, solar=9.0).to_csv(tmp_path / "r.csv", index=False)
    result = read(tmp_path)
    np.testing.assert_allclose(result.readings.import_kwh, frame.kwh, rtol=1e-6)
    assert result.quality[["readings", "export_kwh"]].values.tolist() == [[48, 12]]


def test_channels_add_up_and_repeats_within_one_do_not(tmp_path):
    general, heating = plain(1, 2, 30, seed=1), plain(1, 2, 15, seed=2)
    rows = [general.assign(channel="E1")] * 2 + [
        heating.assign(channel="E2"),
        general.assign(channel="Q1"),
    ]
    pd.concat(rows).to_csv(tmp_path / "r.csv", index=False)
    both = pd.concat([general, heating])
    result = read(tmp_path)
    assert_same(
        result, both.groupby(["meter_id", both.ts.dt.floor("30min")]).kwh.sum().reset_index()
    )
    assert result.tally["left_out_rows"] == result.tally["repeated_readings"] == 96


def test_rows_only_for_the_direction_that_flowed(tmp_path):
    frame = plain(1).assign(kwh=lambda rows: rows.kwh - 0.5005)
    rows = frame.assign(kwh=frame.kwh.abs(), flow=np.where(frame.kwh < 0, "Export", "Import"))
    rows.to_csv(tmp_path / "r.csv", index=False)
    assert_same(read(tmp_path), frame)
