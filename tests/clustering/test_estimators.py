"""The scikit-learn estimators, and the swarm beneath them."""

import numpy as np
import pytest
from skfuzzy import cmeans
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from meterseg.clustering.dpso import matched
from meterseg.clustering.estimators import FuzzyCMeans, SwarmKMeans
from meterseg.clustering.swarm import boxed_move, constant_schedule, dynamic_schedule, fly

IRIS = load_iris().data


@pytest.mark.parametrize("estimator", [SwarmKMeans(), FuzzyCMeans()])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_accepts_it(estimator):
    statuses = [check["status"] for check in check_estimator(estimator, on_fail=None)]
    assert "failed" not in statuses
    assert statuses.count("passed") > 40


@pytest.mark.parametrize("m", [1.3, 2.0])
def test_fuzzy_c_means_agrees_with_scikit_fuzzy(m):
    ours = FuzzyCMeans(3, m=m, tol=1e-12, random_state=0).fit(IRIS)
    centres, memberships, *_ = cmeans(IRIS.T, 3, m, 1e-9, 1000, seed=0)
    theirs, own = centres[:, 0].argsort(), ours.cluster_centers_[:, 0].argsort()
    np.testing.assert_allclose(ours.cluster_centers_[own], centres[theirs], atol=1e-3)
    np.testing.assert_allclose(ours.predict_proba(IRIS)[:, own], memberships[theirs].T, atol=1e-3)


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e8)])
def test_the_optimum_is_found_in_any_unit(factor, shift):
    best = KMeans(3, n_init=20, random_state=0).fit(IRIS).inertia_
    fitted = SwarmKMeans(3, random_state=0).fit(IRIS * factor + shift)
    assert fitted.inertia_ / factor**2 == pytest.approx(best, rel=1e-5)


def test_a_given_exponent_that_collapses_warns_and_auto_does_not():
    points = np.random.default_rng(0).normal(size=(300, 48))
    with pytest.warns(ConvergenceWarning, match="coincide"):
        FuzzyCMeans(4, m=2, random_state=0).fit(points)
    assert FuzzyCMeans(4, random_state=0).fit(points).predict_proba(points).max(1).mean() > 0.6


def test_centres_are_matched_whatever_their_order():
    rng = np.random.default_rng(0)
    references = rng.normal(size=(4, 6, 3))
    shuffled = np.array([rng.permutation(own) for own in references]) + 0.01
    np.testing.assert_allclose(matched(shuffled, references), references + 0.01)


@pytest.mark.parametrize("schedule", [constant_schedule, dynamic_schedule])
def test_a_swarm_keeps_its_best_and_stays_in_its_box(schedule):
    rng, low, high = np.random.default_rng(0), np.zeros(2), np.ones(2)
    target, costs = np.array([0.3, 2.0]), []

    def evaluate(positions):
        return positions, np.square(positions - target).sum(axis=1)

    for swarm in fly(rng.random((10, 2)), evaluate, boxed_move(schedule, low, high, rng), 60):
        costs.append(swarm.best_costs.min())
    assert (np.diff(costs) <= 0).all()
    np.testing.assert_allclose(swarm.leader, [0.3, 1], atol=1e-3)
