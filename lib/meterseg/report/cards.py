"""The load of the segments: all of them together, and a card for each."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from meterseg.enduses.hours import OTHER, SOLAR
from meterseg.report.charts import (
    GREY,
    INK,
    Chart,
    Series,
    colour,
    day_chart,
    distinct_colours,
    stacked,
)
from meterseg.report.disclosure import Disclosure
from meterseg.report.make_up import Attribute, make_up_by_segment
from meterseg.report.page import figure

_MOST_LAYERS = 10
_LEAST_USE_SHARE = 0.01
_SUMMED = ["meters", "meter_share", "energy_share", "peak_share", "fleet_peak_kw", "potential_kw"]
_USE_COLOURS = {
    "heating": "#c8553d",
    "cooling": "#4a9fd8",
    "water_heating": "#2f8f83",
    OTHER: "#b6bfc9",
    SOLAR: "#e9b824",
}


@dataclass(frozen=True)
class Card:
    row: Any  # of `segments`, with its `colour`
    load: Chart
    make_up: list[Attribute]
    end_uses: Chart | None


def cards(shown: Disclosure) -> list[Card]:
    kw = _curves(shown.profiles, "day_type", ["mean_kw", "p10_kw", "p25_kw", "p75_kw", "p90_kw"])
    make_up = {} if shown.attributes is None else make_up_by_segment(shown.attributes)
    uses = {} if shown.end_uses is None else _curves(shown.end_uses, "end_use", ["mean_kw"])
    return [
        Card(
            row,
            _load_chart(row, kw[row.segment]),
            make_up.get(row.segment, []),
            _end_use_chart(row, uses[row.segment]) if uses else None,
        )
        for row in _coloured(shown.segments).itertuples()
    ]


def overview(shown: Disclosure) -> tuple[list[dict[str, Any]], Chart]:
    """The segments that weigh most in the peak, and the rest as one: rows, and a stacked day."""
    segments, kw = shown.segments, _curves(shown.profiles, "day_type", ["mean_kw"])
    rows = _coloured(segments).to_dict("records")
    total_kw = [kw[row["segment"]]["workday"][0] * row["meters"] for row in rows]
    if len(rows) > _MOST_LAYERS:
        rest = segments[_SUMMED][_MOST_LAYERS - 1 :]
        name = {"segment": None, "segment_name": f"{len(rest)} other segments", "colour": GREY}
        rows[_MOST_LAYERS - 1 :] = [rest.sum().to_dict() | name]
        total_kw[_MOST_LAYERS - 1 :] = [sum(total_kw[_MOST_LAYERS - 1 :])]
    layers = [
        Series(row["segment_name"], own_kw, row["colour"])
        for row, own_kw in zip(rows, total_kw, strict=True)
    ]
    peak = [(hour, hour + 1) for hour in {start.hour for start in shown.peak_hours}]
    return rows, day_chart("Load on a mean workday, by segment", stacked(layers), shaded=peak)


def _coloured(segments: pd.DataFrame) -> pd.DataFrame:
    return segments.assign(colour=distinct_colours(segments["segment"]))


def _curves(table: pd.DataFrame, by: str, columns: list[str]) -> dict[int, dict[str, np.ndarray]]:
    """By segment and then by `by`: (columns, slots)."""
    values, curves = table[columns].to_numpy(float), defaultdict[int, dict](dict)
    for (segment, name), rows in table.groupby(["segment", by], sort=False).indices.items():
        curves[segment][name] = values[rows].T
    return curves


def _load_chart(row: Any, kw: dict[str, np.ndarray]) -> Chart:
    own = row.colour
    mean, p10, p25, p75, p90 = kw["workday"]
    series = [
        Series("Middle 80% of meters", p90, own, "band", p10),
        Series("Middle 50% of meters", p75, own, "band", p25),
        Series("Rest day", kw["rest_day"][0], INK, "dashed"),
        Series("Workday", mean, own),
    ]
    drawn = [one for one in series if np.isfinite(one.values).any()]
    return day_chart(f"{row.segment_name}: load over the day", drawn, "kW per meter")


def _end_use_chart(row: Any, kw: dict[str, np.ndarray]) -> Chart | None:
    """Loads are stacked above zero, and generation hangs below it."""
    uses = sorted(kw, key=lambda use: (use != OTHER, use))
    least_kw = _LEAST_USE_SHARE * sum(kw[use].mean() for use in uses if use != SOLAR)
    loads, generation = [], []
    for number, use in enumerate(uses):
        (own,), tint = kw[use], _USE_COLOURS.get(use, colour(number))
        if own.mean() >= least_kw:
            kwh = figure(24 * own.mean())
            if use == SOLAR:
                generation.append(Series(f"solar generation {kwh}", -own, tint, "area"))
            else:
                loads.append(Series(f"{use.replace('_', ' ')} {kwh}", own, tint))
    layers = stacked(loads) + generation
    if not layers:
        return None
    return day_chart(f"{row.segment_name}: end uses over the day", layers, "kW per meter")
