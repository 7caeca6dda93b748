"""Curves lie where their axes say, and figures read well."""

import numpy as np
import pytest

from meterseg.report.charts import Series, day_chart, distinct_colours, line_chart, stacked
from meterseg.report.page import figure, percent


def read_back(chart, number=0):
    """A path's points as x from 0 to 1, and y by the labels of the axis."""
    heights, labels = zip(*chart.y_ticks[::-1], strict=True)
    levels = [float(label.replace(",", "")) for label in labels]
    x, y = np.array(chart.paths[number][1][1:].split(), float).reshape(-1, 2).T
    return x / 1000, np.interp(y / 10, heights, levels)


@pytest.mark.parametrize("seed", range(30))
def test_a_curve_can_be_read_off_its_axes(seed):
    rng = np.random.default_rng(seed)
    slots, scale = rng.choice([24, 96]), 10 ** rng.uniform(-3, 8)
    kw = scale * (rng.random(slots) - rng.choice([0, 0.3]))
    chart = day_chart("", [Series("", kw, "red")])
    x, y = read_back(chart)
    np.testing.assert_allclose(x[1:-1], (np.arange(slots) + 0.5) / slots, atol=1e-3)
    np.testing.assert_allclose(y[1:-1] * {"kW": 1, "MW": 1000}[chart.unit], kw, atol=2e-3 * scale)
    assert "0" in dict(chart.y_ticks).values()
    assert len(chart.y_ticks) <= 7


def test_stacked_layers_rest_on_each_other():
    layers = stacked([Series("", [1, 2], "red"), Series("", [3, 1], "blue")])
    assert read_back(line_chart("", [0, 1], layers, {}), 1)[1].tolist() == [4, 3, 2, 1]


def test_zeros_and_unknown_points_can_be_drawn():
    x, y = read_back(line_chart("", [0, 1, 2], [Series("", [0, np.nan, 0], "red")], {}))
    assert (x.tolist(), y.tolist()) == ([0, 1], [0, 0])


def test_a_segment_keeps_its_colour_unless_that_is_taken():
    assert distinct_colours([7, 3])[1] == distinct_colours([3])[0]
    assert len(set(distinct_colours(range(0, 150, 15)))) == 10


def test_figures_are_short_and_never_mislead():
    values = [0, 0.01234, 1.234, 123.4, 12345.6]
    assert list(map(figure, values)) == ["0", "0.012", "1.23", "123", "12,346"]
    assert list(map(percent, [0, 0.005, 0.5, 0.996, 1])) == ["0%", "<1%", "50%", ">99%", "100%"]
