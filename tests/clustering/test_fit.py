"""The fit on the driver's sample: the choice of K, outliers, fuzziness and refusals."""

import json
import subprocess
import sys
from functools import cache
from typing import get_args

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from meterseg.clustering.estimators import SwarmKMeans
from meterseg.clustering.fit import fit_sample
from meterseg.clustering.fuzzy import crispness
from meterseg.clustering.indices import centre_gaps
from meterseg.config.clustering import ClusteringSettings, Seeding
from meterseg.errors import DataError
from meterseg.simulation import Fleet
from public_data import public


def fit(points, **settings):
    return fit_sample(points, ClusteringSettings(**settings))


def blobs(sizes, d=12, spread=0.15, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return np.eye(d)[truth] + rng.normal(0, spread, (len(truth), d)), truth


def shapes_of(readings):
    frame = readings.to_pandas()
    hours = frame.kwh.clip(lower=0).groupby([frame.meter_id, frame.ts.dt.hour]).mean().unstack()
    return hours.div(hours.sum(axis=1), axis=0).dropna().to_numpy()


@cache
def real_shapes(name):
    return shapes_of(pq.read_table(public(f"{name}/readings.parquet")))


def inlier_sizes(model, points):
    labels, distances = model.assign(points)
    return np.bincount(labels[distances <= model.outlier_distance], minlength=len(model.centres))


@pytest.mark.parametrize("lifestyles", [2, 3, 4, 5, 6])
def test_the_planted_lifestyles_are_found(lifestyles):
    fleet = Fleet(300, 28, 60, seed=11, lifestyles=lifestyles, faults=False)
    points = np.sqrt(shapes_of(fleet.readings()))
    model = fit(points).model
    assert len(model.centres) == lifestyles
    assert adjusted_rand_score(fleet.truth().lifestyle, model.assign(points)[0]) > 0.8


@pytest.mark.parametrize("sizes", [(270, 30), (200, 60, 20), (30,) * 9, (2400, 500, 100)])
def test_uneven_groups_are_found(sizes):
    points, truth = blobs(sizes)
    result = fit(points)
    assert adjusted_rand_score(truth, result.model.assign(points)[0]) > 0.98
    assert not result.notes


@pytest.mark.parametrize(("rule", "most"), [("evidence", 15), ("elbow-dbi", 10), ("validity", 12)])
def test_each_rule_keeps_its_evidence(rule, most):
    result = fit(blobs((40,) * 4, d=30, spread=0.05)[0], k_rule=rule)
    rows = json.loads(json.dumps(result.evidence, allow_nan=False))
    assert [row["k"] for row in rows] == list(range(1, most + 1))
    assert [row["k"] for row in rows if row["chosen"]] == [len(result.model.centres)] == [4]
    assert None not in rows[3].values()


def test_slices_of_noise_come_with_a_note():
    assert "continuum" in fit(np.random.default_rng(0).normal(size=(300, 20))).notes[0]


@pytest.mark.parametrize("seeding", get_args(Seeding))
@pytest.mark.parametrize("method", ["kmeans", "fcm"])
def test_every_seeding_separates_clear_groups(seeding, method):
    points, truth = blobs((60, 60), spread=0.05)
    model = fit(points, k=2, seeding=seeding, method=method).model
    assert adjusted_rand_score(truth, model.assign(points)[0]) == 1


@pytest.mark.parametrize("options", [{}, {"k": 3}, {"method": "fcm"}, {"outliers": "density"}])
@pytest.mark.parametrize("size", [100, 1000])
def test_outliers_neither_pull_centres_nor_form_segments(options, size):
    points, _ = blobs((size,) * 3)
    spoiled = points.copy()
    spoiled[[3, 50, -2, -1]] = np.random.default_rng(1).normal(0, 30, (4, 12))
    clean, model = (fit(own, max_k=5, **options).model for own in (points, spoiled))
    assert len(model.centres) == 3
    assert clean.assign(model.centres)[1].max() < 0.03
    flagged = np.flatnonzero(model.assign(spoiled)[1] > model.outlier_distance)
    assert flagged.tolist() == [3, 50, 3 * size - 2, 3 * size - 1]


def test_a_group_under_two_percent_gets_a_segment_only_when_k_asks_for_it():
    points, _ = blobs((500, 490, 10), spread=0.03)
    assert inlier_sizes(fit(points).model, points).min() >= 20
    assert sorted(inlier_sizes(fit(points, k=3).model, points)) == [10, 490, 500]


def test_one_odd_meter_in_a_tiny_fleet_is_no_segment():
    points, _ = blobs((10, 10, 1))
    assert inlier_sizes(fit(points).model, points).min() >= 3


@pytest.mark.parametrize("n", [1, 2, 3, 5, 50])
@pytest.mark.parametrize("method", ["kmeans", "fcm"])
def test_identical_meters_form_one_segment(n, method):
    points = np.ones((n, 4))
    result = fit(points, method=method)
    assert inlier_sizes(result.model, points).tolist() == [n]
    assert "one segment" in result.notes[0]


@pytest.mark.parametrize("method", ["kmeans", "fcm"])
def test_k_may_equal_the_number_of_distinct_shapes(method):
    points = np.eye(4)[[0] * 60 + [1] * 30 + [2, 3]]
    assert sorted(inlier_sizes(fit(points, k=4, method=method).model, points)) == [1, 1, 30, 60]


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.empty((0, 3)), "No meter"),
        (np.eye(2), "usable meters is 2"),
        (np.eye(2)[[0, 1, 0, 1]], "distinct load shapes"),
        (np.full((5, 2), np.nan), "NaN"),
    ],
)
def test_refusals_name_the_cause(points, cause):
    with pytest.raises(DataError, match=cause):
        fit(points, k=3)


def test_a_seed_fixes_the_model():
    points = np.random.default_rng(0).normal(size=(300, 8))
    assert fit(points, k=9).model == fit(points, k=9).model != fit(points, k=9, seed=1).model


def test_an_exponent_that_collapses_is_lowered_with_a_note():
    result = fit(blobs((100,) * 4, d=48, spread=0.3)[0], k=4, method="fcm", fuzziness=2)
    assert result.model.fuzziness < 1.5
    assert centre_gaps(result.model.centres).min() > 0.8
    assert "coincide" in result.notes[0]


def test_the_default_fit_imports_no_heavy_library():
    script = """
import sys, numpy
from meterseg.clustering.cloud import Cloud
Cloud(numpy.eye(2))  # numba itself looks for scipy's BLAS
before = set(sys.modules)
from meterseg.clustering.fit import ClusteringSettings, fit_sample
fit_sample(numpy.random.rand(60, 4), ClusteringSettings(max_k=3))
print([name for name in set(sys.modules) - before if name.startswith(("scipy", "sklearn"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("name", ["swiss_homes", "cambridge_buildings"])
@pytest.mark.parametrize("k", [5, 12, 20])
def test_on_real_shapes_dpso_beats_ten_starts_and_fcm_stays_apart(name, k):
    points = real_shapes(name)
    ours = [SwarmKMeans(k, random_state=seed).fit(points).inertia_ for seed in range(2)]
    usual = [KMeans(k, n_init=10, random_state=seed).fit(points).inertia_ for seed in range(2)]
    assert np.mean(ours) <= np.mean(usual) * (1 + 1e-6)

    model = fit(points, k=k, method="fcm").model
    assert crispness(model.memberships(points)) > 0.45
    assert inlier_sizes(model, points).min() > 0


def test_real_homes_have_few_outliers_and_no_tiny_segment():
    points = np.sqrt(real_shapes("swiss_homes"))
    sizes = inlier_sizes(fit(points).model, points)
    assert sizes.sum() >= 0.97 * len(points)
    assert sizes.min() >= 0.02 * len(points)
