from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from meterseg.errors import SettingsError
from meterseg.simulation import Fleet

KEY = ["meter_id", "ts"]


def test_a_home_is_the_same_in_any_fleet_and_period():
    small = Fleet(30, days=2, interval_minutes=60, start=date(2025, 1, 9), faults=False)
    large = replace(small, meters=1100, days=6, start=date(2025, 1, 6))
    readings = small.readings().to_pandas()
    pd.testing.assert_frame_equal(readings[KEY].merge(large.readings().to_pandas()), readings)
    pd.testing.assert_frame_equal(large.truth()[:30], small.truth())
    assert large.attributes()[:30] == small.attributes()
    assert replace(small, seed=1).readings() != small.readings()


@pytest.mark.parametrize("start", [date(2025, 1, 6), date(2025, 7, 7)])
def test_end_uses_add_up_and_belong_to_the_homes_that_have_them(start):
    fleet = Fleet(200, days=7, interval_minutes=30, start=start, faults=False)
    uses = fleet.end_uses().to_pandas()
    pd.testing.assert_frame_equal(uses[[*KEY, "kwh"]], fleet.readings().to_pandas())
    gross = uses.heating + uses.cooling + uses.water_heating + uses.other
    np.testing.assert_allclose(uses.kwh, gross - uses.solar, atol=1e-9)
    assert uses.drop(columns=[*KEY, "kwh"]).min().min() == 0 > uses.kwh.min()

    totals = uses.drop(columns="ts").groupby("meter_id").sum()
    truth = fleet.truth().set_index("meter_id")
    assert (totals.solar > 0).equals(truth.has_solar)
    assert totals.heating[~truth.has_electric_heating].sum() == 0
    assert totals.cooling[~truth.has_cooling].sum() == 0
    assert (totals.heating.sum() > totals.cooling.sum()) == (start.month == 1)


def test_heating_follows_the_published_weather():
    fleet = Fleet(100, interval_minutes=60)
    homes = fleet.end_uses().to_pandas().merge(fleet.attributes().to_pandas())
    hours = homes.merge(fleet.weather().to_pandas(), validate="many_to_one")
    assert len(hours) == len(homes)
    for _, station in hours.groupby("station"):
        days = station.groupby(station.ts.dt.date)[["heating", "temperature_c"]].mean()
        assert days.heating.corr(days.temperature_c) < -0.8


def test_energy_does_not_depend_on_the_interval():
    def total_kwh(minutes):
        return Fleet(20, 2, minutes, faults=False).readings()["kwh"].to_numpy().sum()

    assert total_kwh(1) == pytest.approx(total_kwh(60), rel=0.02)


def test_faults_are_as_the_truth_says():
    fleet = Fleet(700, days=10, interval_minutes=60)
    readings = fleet.readings().to_pandas()
    fault = fleet.truth().set_index("meter_id").fault
    meters = readings.groupby("meter_id")
    assert set(fault) == {"none", "dead", "flat", "short"}
    assert (meters.kwh.max() == 0).equals(fault == "dead")
    assert (meters.kwh.nunique() == 1).equals(fault.isin(["dead", "flat"]))
    assert (meters.ts.nunique() < 7 * 24).equals(fault == "short")

    assert 0 < readings.duplicated().sum() < readings.duplicated(KEY).sum()
    sound = readings[readings.meter_id.map(fault) == "none"].groupby(KEY).kwh.max()
    true_kwh = fleet.end_uses().to_pandas().set_index(KEY).kwh
    assert 0.97 < len(sound) / ((fault == "none").sum() * 240) < 1
    np.testing.assert_array_equal(sound, true_kwh.reindex(sound.index))


@pytest.mark.parametrize("lifestyles", [3, 4, 5, 6])
def test_k_means_recovers_the_planted_lifestyles(lifestyles):
    fleet = Fleet(400, days=14, interval_minutes=60, lifestyles=lifestyles, faults=False)
    hourly = fleet.readings()["kwh"].to_numpy().clip(0).reshape(400, 14, 24).sum(axis=1)
    shapes = np.sqrt(hourly / hourly.sum(axis=1, keepdims=True))
    found = KMeans(lifestyles, n_init=5, random_state=0).fit_predict(shapes)
    assert adjusted_rand_score(fleet.truth().lifestyle, found) > 0.9


def test_the_lake_holds_the_readings(tmp_path, monkeypatch):
    monkeypatch.setattr("meterseg.simulation.fleet.BATCHES_PER_FILE", 2)
    fleet = Fleet(2100, days=2, interval_minutes=60)
    fleet.write_lake(tmp_path)
    files = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*"))
    assert files == [f"date=2025-01-0{day}/part-{n}.parquet" for day in (6, 7) for n in (0, 1)]
    lake = pq.read_table(tmp_path, partitioning=None)
    assert lake.sort_by([(column, "ascending") for column in KEY]) == fleet.readings()


@pytest.mark.parametrize("wrong", [{"meters": 0}, {"interval_minutes": 7}, {"lifestyles": 9}])
def test_an_impossible_fleet_is_refused(wrong):
    with pytest.raises(SettingsError):
        Fleet(**{"meters": 5} | wrong)
