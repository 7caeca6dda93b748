from dataclasses import replace

import numpy as np
import pytest

from meterseg.segments.names import Character, distinct_names


def character(*hours, rest_day=None, **traits):
    gaps = np.abs(np.arange(24) - np.array(hours)[:, None])
    workday = 0.3 + np.exp(-(np.minimum(gaps, 24 - gaps) ** 2) / 4).sum(axis=0)
    shape = np.array([workday, workday if rest_day is None else np.full(24, rest_day)])
    plain = Character(shape / shape.mean(), 1.0, exporting_share=0, follows_cold=False)
    return replace(plain, **traits)


@pytest.mark.parametrize(
    ("made", "name"),
    [
        (character(19), "Evening peak"),
        (character(7, 19), "Morning and evening peaks"),
        (character(2), "Night peak"),
        (character(2, follows_cold=True), "Night heating"),
        (character(10, 13, 15, rest_day=0.3), "Business hours"),
        (character(*range(24)), "Flat all day"),
        (character(9, 12, 15, 18), "Active all day"),
        (character(20, exporting_share=0.9), "Solar"),
    ],
)
def test_a_name_says_what_the_shape_shows(made, name):
    assert distinct_names([made], {}) == [name]


def test_names_are_distinct_and_kept_ones_stay():
    sizes = distinct_names([character(19), character(19, relative_size=3)], {})
    assert sizes == ["Evening peak, low use", "Evening peak, high use"]
    names = distinct_names([character(19)] * 30, {7: "Evening peak"})
    assert len(set(names)) == 30
    assert names[7] == "Evening peak"
