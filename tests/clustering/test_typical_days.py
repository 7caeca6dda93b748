"""One customer's patterns."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from meterseg.clustering.typical_days import typical_days
from meterseg.config.clustering import ClusteringSettings
from public_data import public

DEFAULT = ClusteringSettings()


def office(days):
    """kW on five working days and two rest days a week, and which are which."""
    rests = np.arange(days) % 7 >= 5
    open_hours = (np.arange(24) >= 8) & (np.arange(24) < 18)
    noise = np.random.default_rng(0).normal(0, 0.5, (days, 24))
    return 5 + 20 * np.outer(~rests, open_hours) + noise, rests


@pytest.mark.parametrize("days", [14, 28, 365])
def test_working_days_and_rest_days_are_told_apart(days):
    kw, rests = office(days)
    patterns, labels = typical_days(kw, DEFAULT)
    assert (labels == rests).all()
    np.testing.assert_allclose(patterns, [kw[~rests].mean(axis=0), kw[rests].mean(axis=0)])


@pytest.mark.parametrize("options", [{}, {"outliers": "density", "seeding": "single", "k": 2}])
def test_odd_and_incomplete_days_get_no_pattern(options):
    kw, rests = office(70)
    kw[3], kw[10, 4] = 300, np.nan
    expected = rests.astype(int)
    expected[[3, 10]] = -1
    assert (typical_days(kw, ClusteringSettings(**options))[1] == expected).all()


@pytest.mark.parametrize(
    "kw", [np.ones((1, 24)), np.ones((30, 24)), np.random.default_rng(0).random((200, 24))]
)
def test_days_without_structure_make_one_pattern(kw):
    patterns, labels = typical_days(kw, DEFAULT)
    np.testing.assert_allclose(patterns, [kw.mean(axis=0)])
    assert not labels.any()


def test_no_days_make_no_pattern():
    assert typical_days(np.empty((0, 24)), DEFAULT)[0].shape == (0, 24)


def test_a_steel_plant_works_or_is_shut():
    kwh = pq.read_table(public("steel_plant/readings.parquet"))["kwh"].to_numpy().reshape(-1, 96)
    _, labels = typical_days(4 * kwh, DEFAULT)
    shut, working = set(labels[kwh.sum(axis=1) < 600]), set(labels[kwh.sum(axis=1) > 1500])
    assert len(shut) == 1
    assert not shut & working
