import numpy as np
import pandas as pd
import pytest

from homes import MONDAY, each_meter, random_days
from meterseg.block import offsets_of
from meterseg.cleaning.calendar import SEASONS, is_rest_day, season_of
from meterseg.config.calendar import CalendarSettings
from meterseg.features.days import FOLDS, DayMatrix
from meterseg.features.load import describe_load
from meterseg.features.peaks import CATEGORIES, peak_categories
from meterseg.features.temperature import describe_weather


@pytest.mark.parametrize("seed", range(3))
def test_the_features_agree_with_pandas(seed):
    days = random_days(seed, fewest=20)
    found = pd.DataFrame(describe_load(days, CalendarSettings()))
    for (_, row), kw in zip(found.iterrows(), each_meter(days), strict=True):
        profile, weekend = kw.mean(), kw.index.dayofweek >= 5
        low, high = kw.min(axis=1), kw.max(axis=1)
        expected = {
            "kwh_per_day": kw.sum(axis=1).mean(),
            "rest_day_kwh_per_day": kw[weekend].sum(axis=1).mean(),
            "winter_kwh_per_day": kw[kw.index.month <= 2].sum(axis=1).mean(),
            "base_kw": np.percentile(kw, 3),
            "high_kw": np.percentile(kw, 97),
            "peak_kw": kw.max(axis=None),
            "peak_hour": profile.idxmax(),
            "load_factor": kw.mean(axis=None) / kw.max(axis=None),
            "daily_range_kw": (high - low).mean(),
            "hours_above_mid_range": kw.gt((low + high) / 2, axis=0).sum(axis=1).mean(),
            "peak_period_share": profile[17:21].sum() / profile.sum(),
            "valley_period_share": 1 - profile[7:23].sum() / profile.sum(),
            "evening_kw": profile[18:].mean(),
            "daily_kwh_cv": kw.sum(axis=1).std(ddof=0) / kw.sum(axis=1).mean(),
            "day_to_day_variability": (kw - profile).abs().mean(axis=None) / profile.mean(),
            "workday_0700_kw": kw[~weekend][7].mean(),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)


def test_replicates_are_the_means_without_each_fold():
    days = random_days(5)
    replicates = days.replicate_means(days.kw)[:, 1:, 0]
    for fold in range(FOLDS):
        expected = [kw.mean() for kw in each_meter(days.without_fold(fold))]
        np.testing.assert_allclose(replicates[:, fold], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("hours", "category"),
    [([7], "morning"), ([1], "night"), ([7, 19], "morning and evening"), ([12], "daytime")],
)
def test_peaks_are_named_by_their_times(hours, category):
    kw = np.full((1, 24), 0.2)
    kw[0, hours] = 2
    assert CATEGORIES[peak_categories(kw)[0]] == category


def test_the_calendar_follows_its_settings():
    days = np.array(["2025-08-01", "2025-08-02", "2025-08-03"], "datetime64[D]").astype(np.int64)
    assert is_rest_day(days, CalendarSettings()).tolist() == [False, True, True]
    assert is_rest_day(days, CalendarSettings(country="ch")).tolist() == [True, True, True]
    assert is_rest_day(days, CalendarSettings(rest_days="Fri,Sat")).tolist() == [True, True, False]
    assert SEASONS[season_of(days, CalendarSettings())[0]] == "summer"
    assert SEASONS[season_of(days, CalendarSettings(hemisphere="south"))[0]] == "winter"


def test_planted_change_points_are_found():
    rng = np.random.default_rng(0)
    celsius = rng.uniform(-5, 33, 200)
    heated = 10 + 2 * (14 - celsius).clip(min=0) + 1.5 * (celsius - 22).clip(min=0)
    kwh = np.concatenate([heated, np.full(200, 10)]) + rng.normal(0, 0.3, 400)
    kw = np.repeat(kwh[:, None] / 24, 24, axis=1).astype(np.float32)
    days = DayMatrix(offsets_of([200, 200]), np.tile(MONDAY + np.arange(200), 2), kw)
    found = pd.DataFrame(describe_weather(days, np.tile(celsius, 2)[:, None].repeat(24, axis=1)))
    points = found[["heating_change_point_c", "cooling_change_point_c"]]
    slopes = found[["heating_kwh_per_degree_day", "cooling_kwh_per_degree_day"]]
    assert points.iloc[0].tolist() == [14, 22]
    np.testing.assert_allclose(slopes, [[2, 1.5], [0, 0]], atol=0.05)
    assert found["temperature_correlation"][0] == pytest.approx(
        np.corrcoef(celsius, kwh[:200])[0, 1], abs=1e-4
    )
