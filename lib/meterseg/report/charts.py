"""The geometry of line and area charts. `templates/charts.html` draws them as inline SVG."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

INK, GREY = "#1c2733", "#8b96a3"
_PALETTE = (
    *("#2563b0", "#dd7a12", "#1a9475", "#8a54b8", "#cf4559", "#3aa5d1"),
    *("#8c6a3c", "#d874b4", "#7f9c22", "#45536b", "#b8940c", "#0d646b"),
    *("#8f2446", "#7d86e0", "#3f6b24"),
)
_MOST_KW = 10_000  # an axis that reaches this is in MW
_SIDE = 1000  # paths lie in a square of this many units, which the page stretches

Ticks = list[tuple[float, str]]  # per cent of the way along the axis, and the label
Spans = Sequence[tuple[float, float]]  # from and to, along the x axis
Style = Literal["line", "dashed", "band", "area", "dot"]


def colour(number: int) -> str:
    return _PALETTE[number % len(_PALETTE)]


def distinct_colours(numbers: Iterable[int]) -> list[str]:
    """Each number's own colour or, if that is taken, the next free one, while any is free."""
    given: list[str] = []
    for number in numbers:
        free = (colour(number + step) for step in range(len(_PALETTE)))
        given.append(next((one for one in free if one not in given), colour(number)))
    return given


@dataclass(frozen=True)
class Series:
    """A `band` or an `area` fills from `low` up to `values`. Points with a NaN are left out."""

    label: str
    values: ArrayLike
    colour: str
    style: Style = "line"
    low: ArrayLike = 0.0


@dataclass(frozen=True)
class Chart:
    description: str  # for those who can't see it
    unit: str
    x_ticks: Ticks
    y_ticks: Ticks
    paths: list[tuple[Series, str]]
    shaded: list[tuple[float, float]]  # left and width, per cent


def line_chart(
    description: str,
    x: ArrayLike,
    series: Sequence[Series],
    x_labels: dict[float, str],
    unit: str = "",
    shaded: Spans = (),
) -> Chart:
    """The x axis spans `x`, `x_labels` and the `shaded` stretches. The y axis includes zero."""
    x = np.asarray(x, float)
    reach = [x.min(), x.max(), *x_labels, *(edge for span in shaded for edge in span)]
    left, width = min(reach), max(reach) - min(reach) or 1
    edges = np.array([np.broadcast_arrays(one.values, one.low, x)[:2] for one in series], float)
    levels = _levels(edges[np.isfinite(edges)])
    across = (x - left) / width * _SIDE
    down = (levels[-1] - edges) / (levels[-1] - levels[0]) * _SIDE
    heights = np.linspace(100, 0, len(levels)).round(2).tolist()

    def along(distance: float) -> float:
        return round(float(100 * distance / width), 2)

    return Chart(
        description,
        unit,
        [(along(at - left), label) for at, label in x_labels.items()],
        [(height, f"{level:,g}") for height, level in zip(heights, levels, strict=True)],
        [(one, _path(across, ys, one.style)) for one, ys in zip(series, down, strict=True)],
        [(along(start - left), along(end - start)) for start, end in shaded],
    )


def day_chart(
    description: str, series: Sequence[Series], unit: str = "kW", shaded: Spans = ()
) -> Chart:
    """Each value is the mean over one slot of the day, and is drawn in the middle of it."""
    slots, scale = np.size(series[0].values), 1.0
    if max(np.nanmax(one.values) for one in series) >= _MOST_KW:
        unit, scale = unit.replace("kW", "MW"), 1e-3
    hours = np.concatenate([[0], (np.arange(slots) + 0.5) * 24 / slots, [24]])

    def to_midnight(values: ArrayLike) -> np.ndarray:
        day = np.broadcast_to(values, slots)
        return np.concatenate([day[:1], day, day[-1:]]) * scale

    whole_day = [
        Series(one.label, to_midnight(one.values), one.colour, one.style, to_midnight(one.low))
        for one in series
    ]
    labels = {float(hour): f"{hour:02}:00" for hour in range(0, 25, 6)}
    return line_chart(description, hours, whole_day, labels, unit, shaded)


def stacked(layers: Sequence[Series]) -> list[Series]:
    """Areas, each on top of the one before."""
    tops = np.cumsum([np.nan_to_num(layer.values) for layer in layers], axis=0)
    return [
        Series(layer.label, top, layer.colour, "area", low)
        for layer, top, low in zip(layers, tops, [0.0, *tops], strict=False)
    ]


def _levels(values: np.ndarray) -> list[float]:
    """Round numbers that cover the values and zero in about four steps."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    high = high if high > low else 1
    power = 10.0 ** floor(log10((high - low) / 5))
    step = next(n * power for n in (1, 2, 2.5, 5, 10) if n * power * 5.001 >= high - low)
    return [n * step for n in range(floor(low / step + 1e-6), ceil(high / step - 1e-6) + 1)]


def _path(x: np.ndarray, edges: np.ndarray, style: Style) -> str:
    points = np.column_stack([x, edges[0]])
    if style in ("band", "area"):
        points = np.concatenate([points, np.column_stack([x, edges[1]])[::-1]])
    numbers = points[np.isfinite(points).all(axis=1)].round().astype(int).ravel().tolist()
    step = "M%d %dh0" if style == "dot" else " %d %d"
    path = step * (len(numbers) // 2) % tuple(numbers)
    return path if style == "dot" or not path else f"M{path}"
