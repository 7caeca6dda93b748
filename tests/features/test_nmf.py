import numpy as np
import pytest
from sklearn.decomposition import NMF

from homes import each_meter, random_days
from meterseg.block import offsets_of
from meterseg.features.days import DayMatrix
from meterseg.features.nmf import factorise, time_of_day_anchors


def error_of(days, factors):
    rebuilt = np.einsum("dr,drs->ds", factors.daily_kw, factors.profiles[days.meter])
    return np.sqrt(np.bincount(days.meter, ((days.kw - rebuilt) ** 2).sum(axis=1)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("slots", [24, 96])
def test_the_fit_is_within_two_percent_of_scikit_learns(slots):
    days = random_days(1, meters=30, slots=slots, fewest=20)
    reference = [NMF(5, random_state=0).fit(kw).reconstruction_err_ for kw in each_meter(days)]
    factors = factorise(days, 5)
    assert error_of(days, factors).sum() <= 1.02 * sum(reference)
    assert factors.daily_kw.min() >= 0 and factors.profiles.min() >= 0


def test_a_homes_factors_ignore_its_company():
    days = random_days(2, meters=150)
    together = factorise(days, 5)
    for meter in (0, 70, 149):
        alone = factorise(days.of_meters(np.arange(150) == meter), 5)
        np.testing.assert_array_equal(alone.profiles[0], together.profiles[meter])
        np.testing.assert_array_equal(alone.daily_kw, together.daily_kw[days.meter == meter])


def test_a_component_means_the_same_time_of_day_in_every_home():
    rng = np.random.default_rng(3)
    bumps = time_of_day_anchors(5, np.arange(24.0)) ** 3
    strength = np.where(np.eye(5, dtype=bool), 6.0, 1.0)  # home j is busiest at time j
    kw = np.vstack([(rng.gamma(1, 1, (28, 5)) * own) @ bumps for own in strength])
    days = DayMatrix(offsets_of([28] * 5), np.tile(np.arange(28), 5), kw.astype(np.float32))
    factors = factorise(days, 5)
    assert days.means(factors.daily_kw).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    assert np.abs(factors.profiles.argmax(axis=2) - bumps.argmax(axis=1)).max() <= 1


def test_fewer_days_than_components_are_fitted_closely():
    days = random_days(4, fewest=1, most=3)
    assert error_of(days, factorise(days, 5)).max() < 0.02 * np.linalg.norm(days.kw)
