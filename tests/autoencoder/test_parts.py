"""The input, the layers, PCA and the swarm, each against an independent reference."""

import numpy as np
import pytest
from scipy.ndimage import correlate1d
from sklearn.decomposition import PCA

from meterseg.autoencoder import network
from meterseg.autoencoder.examples import examples
from meterseg.autoencoder.layout import Layout, daily_energy
from meterseg.autoencoder.linear import pca_error, principal_components
from meterseg.autoencoder.recipe import Recipe
from meterseg.autoencoder.search import search, superellipse_coefficients, superellipse_move
from meterseg.autoencoder.windows import Windows
from meterseg.clustering.swarm import fly
from meterseg.config import Settings
from meterseg.features.days import DayMatrix

MONDAY = int(np.datetime64("2025-01-06").astype(int))


def random_windows(count, days, seed=0):
    values = np.random.default_rng(seed).normal(size=(count, days, 4)).astype(np.float32)
    return Windows(values, np.ones((count, days, 1), np.float32), np.arange(count))


def one_meter(dates):
    kw = np.random.default_rng(0).random((len(dates), 24), np.float32)
    return DayMatrix(np.array([0, len(dates)]), MONDAY + np.array(dates), kw)


def test_the_channels_are_total_peak_flat_and_valley():
    days = one_meter(range(10))
    hours = [range(24), range(17, 21), [*range(7, 17), 21, 22], [*range(7), 23]]
    kwh = np.column_stack([days.kw[:, own].sum(axis=1) for own in hours])
    found = daily_energy(days, Layout.of(days, Settings()).periods)
    np.testing.assert_allclose(found**2, kwh / kwh[:, 0].mean(), rtol=1e-5)


def test_windows_start_on_mondays_and_gaps_take_the_weekdays_mean():
    days = one_meter([2, 3, 4, 5, 6, 8, 9, 10, 702])
    layout = Layout.of(days, Settings())
    windows, values = layout.cut(days), layout.values(days)
    assert windows.values.shape == (2, 14, 4)
    assert np.flatnonzero(windows.known).tolist() == [2, 3, 4, 5, 6, 8, 9, 10, 16]
    assert (windows.values[windows.known[..., 0] > 0] == values).all()
    np.testing.assert_allclose(windows.values[1, 3], values[[1, 7]].mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(windows.values[0, 0], values.mean(axis=0), atol=1e-6)


def test_varied_examples_keep_their_weekends():
    windows = random_windows(1, 28)
    windows.values[:] = (np.arange(28) % 7 >= 5)[:, None]
    drawn = examples(windows, 200, 1.0, np.random.default_rng(0))
    weeks = drawn.values.reshape(200, 4, 7, 4)
    assert (weeks[:, :, 5:].min(axis=2) > weeks[:, :, :5].max(axis=2)).all()
    assert 0.7 < drawn.known.mean() < 0.95


def test_an_inception_block_is_three_convolutions():
    weights = network.first_weights(np.zeros((56, 3)), 2, np.random.default_rng(0))
    inputs = np.random.default_rng(1).normal(size=(3, 14, 5))
    outputs = []
    for width in 1, 3, 7:
        for kernel in weights[f"encoder.fine.{width}"].reshape(width, 5, 2).T:
            parts = [correlate1d(inputs[..., c], kernel[c], mode="constant") for c in range(5)]
            outputs.append(sum(parts))
    sums = np.stack(outputs, axis=2)
    found = network._inception(np, weights, "encoder.fine", inputs)
    np.testing.assert_allclose(found, sums * (1 + np.sin(np.arctan(sums))) / 2, atol=1e-6)


@pytest.mark.parametrize("days", [21, 364])
def test_numpy_and_jax_agree(days):
    jax = pytest.importorskip("jax")
    rng, windows = np.random.default_rng(0), random_windows(3, days)
    weights = network.first_weights(rng.normal(0, 0.05, (4 * days, 5)), 4, rng)

    def rebuilt(xp, values):
        return network.decode(xp, weights, network.encode(xp, weights, values, windows.known))

    expected = jax.jit(lambda values: rebuilt(jax.numpy, values))(windows.values)
    assert expected.shape == windows.values.shape
    np.testing.assert_allclose(rebuilt(np, windows.values), expected, atol=1e-4)


def test_the_baseline_is_scikit_learns_pca_and_ignores_missing_days():
    seen, unseen = random_windows(200, 7), random_windows(50, 7, seed=1)
    reference, rows = PCA(5).fit(seen.values.reshape(200, -1)), unseen.values.reshape(50, -1)
    expected = np.square(reference.inverse_transform(reference.transform(rows)) - rows).mean()
    basis = principal_components(seen, 5)
    assert pca_error(unseen, *basis) == pytest.approx(expected, rel=1e-4)
    unseen.known[:, 2] = 0
    with_gaps = pca_error(unseen, *basis)
    unseen.values[:, 2] = 1000
    assert pca_error(unseen, *basis) == pytest.approx(with_gaps)


def test_the_coefficients_are_signed_with_the_curves_mean_size():
    drawn = superellipse_coefficients((200_000,), np.random.default_rng(0))
    assert drawn.mean() == pytest.approx(0, abs=0.01)
    assert np.abs(drawn).mean() == pytest.approx(0.714, abs=0.005)
    assert np.abs(drawn).max() == pytest.approx(2 ** (3 / 8), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_swarm_finds_a_minimum_within_its_speed_and_cube(seed):
    rng, target, path = np.random.default_rng(seed), np.array([0.2, 0.9, 0.5]), []

    def evaluate(positions):
        path.append(positions)
        return positions, np.square(positions - target).sum(axis=1)

    *_, swarm = fly(rng.random((20, 3)), evaluate, superellipse_move(rng), 60)
    np.testing.assert_allclose(swarm.leader, target, atol=0.01)
    assert 0 <= np.min(path) <= np.max(path) <= 1
    assert np.abs(np.diff(path, axis=0)).max() <= 0.6 + 1e-9


def test_the_search_starts_at_the_default_and_survives_trainings_that_diverge():
    def trial(recipe):
        return np.nan if recipe.filters == 16 else abs(np.log(recipe.learning_rate / 1e-3))

    errors = search(trial, np.random.default_rng(0))
    assert next(iter(errors)) == Recipe()
    assert np.isfinite(list(errors.values())).all()
    assert min(errors, key=errors.get).learning_rate == pytest.approx(1e-3, rel=0.15)
