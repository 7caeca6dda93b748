"""The optional three-sigma repair and smoothing."""

import numpy as np
import pytest

from meterseg.cleaning.three_sigma import repair, smooth, three_sigma_flags


def test_flags_follow_the_three_sigma_rule():
    days = np.random.default_rng(0).lognormal(size=(200, 24))
    days[5, 5] = np.nan
    expected = abs(days - np.nanmean(days, axis=0)) > 3 * 1.2 * np.nanstd(days, axis=0)
    assert expected.any()
    assert (three_sigma_flags(days, 1.2) == expected).all()


def test_repair_weighs_adjacent_days_the_same_weekday_and_the_mean():
    days = np.random.default_rng(0).random((40, 2))
    days[20, 0] = days[0, 1] = 100
    repaired, flags = repair(days)
    assert np.argwhere(flags).tolist() == [[0, 1], [20, 0]]
    donors = [*days[[19, 21, 13, 27], 0], np.delete(days[:, 0], 20).mean()]
    assert repaired[20, 0] == pytest.approx(np.mean(donors))
    assert repaired[0, 1] == pytest.approx(np.mean([days[1, 1], days[7, 1], days[1:, 1].mean()]))
    assert (repaired[~flags] == days[~flags]).all()


def test_smoothing_uses_the_slots_that_exist():
    smoothed = smooth(np.array([[1, 2, 6, np.nan, 5]]))
    np.testing.assert_allclose(smoothed, [[1.5, 3, 4, np.nan, 5]])
