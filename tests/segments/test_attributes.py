import numpy as np
import pandas as pd

from meterseg.segments.attributes import Grouping


def names_for(fitted_on, values):
    grouping = Grouping.of(pd.Series(fitted_on, dtype=object))
    return np.array(grouping.names)[grouping.groups(pd.Series(values, dtype=object))].tolist()


def test_categories_are_kept_and_strangers_are_pooled():
    assert names_for(["a", "b"], ["b", "c", None]) == ["b", "(other)", "(unknown)"]
    assert names_for([None], [None, "a"]) == ["(unknown)", "(other)"]


def test_measures_are_cut_into_quarters():
    areas = [str(n) for n in range(101)]
    assert names_for(areas, ["3", "25", "99"]) == ["under 25", "25 to under 50", "75 or more"]


def test_codes_with_leading_zeros_are_no_measures():
    assert names_for([f"0{n}" for n in range(10, 50)], ["010", "049"]) == ["010", "(other)"]
