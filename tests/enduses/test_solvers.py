"""Each solver against an independent reference."""

import numpy as np
import pytest
from scipy.optimize import nnls

from meterseg.enduses import anchored, dictionaries
from meterseg.enduses.homophily import neighbour_graphs
from meterseg.enduses.hours import Hours
from meterseg.enduses.network import Network, gradients
from meterseg.enduses.scores import accuracy, score
from meterseg.enduses.sparse_coding import Penalty, learn_dictionaries


def hours_of(kw, offsets, sound=None):
    sound = np.ones(len(kw), bool) if sound is None else sound
    days = np.arange(len(kw)) + 4  # from a Monday
    return Hours(np.array(offsets), days, kw, sound, ~sound, None, np.ones(len(offsets) - 1))


def test_quantiles_are_numpys_over_sound_days():
    random = np.random.default_rng(0)
    offsets = np.cumsum([0, *range(1, 70), 365])
    kw, sound = random.random((offsets[-1], 24), np.float32), random.random(offsets[-1]) < 0.9
    hours = hours_of(kw, offsets, sound)
    for share in (0, 0.3001, 1):
        for meter, found in enumerate(hours.quantiles(kw, share)):
            own = kw[sound & (hours.meter == meter)]
            expected = np.quantile(own, share, axis=0, method="nearest") if len(own) else 0
            np.testing.assert_array_equal(found, expected)


def test_one_pass_of_the_anchored_fit_is_non_negative_least_squares():
    random = np.random.default_rng(1)
    drivers = random.random((80, 6, 24), np.float32) ** 4
    kw = np.einsum("dkh,k->dh", drivers, [1, -0.5, 2, 0, 0.3, 1]) + random.random((80, 24))
    kw, sound, profiles = np.float32(kw), np.arange(80) > 4, np.zeros((6, 24), np.float32)
    gram, cross, _ = anchored._moments(drivers, kw, sound, profiles, np.float32(np.inf))
    anchored._descend(gram, cross, profiles)
    expected = [nnls(drivers[sound, :, hour], kw[sound, hour])[0] for hour in range(24)]
    np.testing.assert_allclose(profiles.T, expected, atol=2e-3)


@pytest.mark.parametrize("warming", [False, True])
def test_network_gradients_match_finite_differences(warming):
    random = np.random.default_rng(2)
    weights = [random.normal(size=shape) for shape in ((5, 4), (3, 5))]
    network = Network(weights, [random.normal(size=(n, 1)) for n in (5, 3)])
    x, shares, total = random.normal(size=(4, 9)), random.dirichlet([1] * 3, 9).T, random.random(9)

    def loss():
        estimate = network.activations(x)[-1]
        terms = -shares * np.log(estimate) if warming else abs(estimate - shares)
        return (terms.sum(axis=0) * total).mean()

    slopes = gradients(network, x, shares, total, warming)
    for value, slope in zip(network.weights + network.biases, slopes, strict=True):
        before, step = loss(), 1e-7 * random.normal(size=value.shape)
        value += step
        assert loss() - before == pytest.approx((slope * step).sum(), rel=1e-3)


@pytest.mark.parametrize(
    ("beta", "power", "joint"), [(0, 1, 0), (1, 1, 0), (1, 0.5, 0), (1, 0.5, 1)]
)
def test_the_papers_objective_falls_and_is_the_one_stated(beta, power, joint):
    random = np.random.default_rng(3)
    x = random.gamma(0.5, size=(2, 48, 3)) @ random.gamma(0.5, size=(2, 3, 30))
    x += 0.1 * random.random(x.shape)
    area, period = random.uniform(50, 200, 30), np.zeros(30)
    graphs = neighbour_graphs(("aircon", "other"), x, area, period, 5) if joint else None
    fit = learn_dictionaries(x, 4, Penalty(np.full((2, 1, 1), beta), power), graphs)
    assert len(fit.costs) > 3 and (np.diff(fit.costs) < 0).all()
    cost = ((x - fit.b @ fit.a) ** 2).sum() / 2 + beta * (
        (fit.a**power).sum() + (fit.b**power).sum()
    )
    if joint:
        cost += ((x - fit.b @ fit.w).sum(axis=0) ** 2).sum() / 2 + beta * (fit.w**power).sum()
        cost += ((fit.a - fit.w) ** 2).sum() / 2
        for a, graph in zip(fit.a, graphs, strict=True):
            cost += np.trace(a @ (np.diag(graph.sum(axis=1)) - graph.toarray()) @ a.T) / 2
    assert fit.costs[-1] == pytest.approx(cost)


def test_graphs_are_sparse_and_floor_area_links_only_air_conditioning():
    x = np.random.default_rng(4).random((1, 48, 100)).repeat(2, axis=0)
    x[:, :, 0] = 0
    cooling, fridge = neighbour_graphs(("AC", "fridge"), x, np.arange(50.0, 150), np.zeros(100), 1)
    assert fridge.nnz <= 2000 and not (fridge != fridge.T).nnz
    assert not fridge.toarray()[0].any()
    assert cooling[0, 1] > cooling[0, 5] > cooling[0, 60] == 0


@pytest.mark.parametrize("power", [1, 0.5])
def test_coding_matches_its_numpy_twin(power):
    random = np.random.default_rng(5)
    b, (w, up, degree) = random.random((30, 8), np.float32), random.random((3, 5, 8), np.float32)
    gram, expected = b.T @ b, w.astype(np.float64)
    for _ in range(5):
        expected *= up / (
            expected @ gram + degree * expected + 0.1 * power * expected ** (power - 1)
        )
    dictionaries._code(w, gram, up, degree, np.full(8, 0.1, np.float32), np.float32(power), 5)
    np.testing.assert_allclose(w, expected, rtol=1e-3, atol=1e-7)


def test_scores_by_hand():
    truth, estimate = np.ones((2, 2, 2, 24))
    estimate[0, 0], estimate[1, 0] = 2, 0
    estimate[0, 1], estimate[1, 1] = 0, 2
    truth[:, :, 0] = np.nan
    found = score(("a", "other"), estimate, truth, hours_of(truth[0], [0, 2]))
    # Every hour is wrong, and the week's energy is right.
    expected = {"share": 0.5, "accuracy": 0.5, "kolter_accuracy": 1, "nde": 1, "nep": 1}
    assert found["uses"]["a"] == expected
    assert np.isnan(accuracy(np.full_like(truth, np.nan), truth))
