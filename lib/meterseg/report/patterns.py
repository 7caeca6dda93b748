"""The report of `patterns`: a calendar and curves for each of a few customers, by name."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from meterseg.cleaning.calendar import is_rest_day
from meterseg.config import Settings
from meterseg.features.days import slot_hours
from meterseg.features.verdict import LABELLED, REASONS
from meterseg.patterns.largest import Customer
from meterseg.patterns.typical_days import UNUSUAL
from meterseg.report.charts import GREY, Chart, Series, colour, day_chart
from meterseg.report.page import render

_MOST_MONTHS = 24


@dataclass(frozen=True)
class Month:
    first: date
    labels: list[int | None]  # for each of its dates; None where there is no valid day


@dataclass(frozen=True)
class Pattern:
    colour: str
    days: int
    rest_days: int
    mean_kw: float
    peak_kw: float
    peak_hour: float


@dataclass(frozen=True)
class Portrait:
    customer: Customer
    patterns: list[Pattern]
    unusual_days: int
    largest_gap_kw: float  # from the lightest pattern up to the heaviest
    largest_gap_hour: float
    chart: Chart
    months: list[Month]
    earlier_months: int


def render_patterns_report(
    customers: list[Customer], facts: dict[str, Any], settings: Settings
) -> str:
    status = facts["meters_by_status"]
    return render(
        "patterns.html",
        settings.report.title or "Typical days",
        run_id=facts["run_id"],
        warnings=facts["warnings"],
        meters=sum(status.values()),
        labelled=status[LABELLED],
        excluded={REASONS[name]: count for name, count in status.items() if name != LABELLED},
        meters_by_patterns=facts["meters_by_patterns"],
        portraits=[_portrait(customer, settings) for customer in customers],
        unusual=UNUSUAL,
    )


def _portrait(customer: Customer, settings: Settings) -> Portrait:
    kw, labels, hours = customer.kw, customer.labels, slot_hours(customer.kw.shape[1])
    rests = is_rest_day(customer.days, settings.calendar)
    colours = [*map(colour, range(max(len(kw) - 1, 1))), GREY]  # grey suits a shutdown
    members = labels == np.arange(len(kw))[:, None]
    patterns = [
        Pattern(tint, own.sum(), rests[own].sum(), day.mean(), day.max(), hours[day.argmax()])
        for tint, own, day in zip(colours, members, kw, strict=False)
    ]
    curves = [Series(f"Pattern {number}", day, colours[number]) for number, day in enumerate(kw)]
    gap_kw, months = kw[0] - kw[-1], _months(customer)
    return Portrait(
        customer,
        patterns,
        int((labels == UNUSUAL).sum()),
        gap_kw.max(),
        hours[gap_kw.argmax()],
        day_chart("The load of each pattern over the day", curves),
        months[-_MOST_MONTHS:],
        len(months[:-_MOST_MONTHS]),
    )


def _months(customer: Customer) -> list[Month]:
    """Those that have a valid day."""
    months: dict[date, Month] = {}
    dates = customer.days.astype("datetime64[D]").tolist()
    for day, label in zip(dates, customer.labels.tolist(), strict=True):
        if (first := day.replace(day=1)) not in months:
            months[first] = Month(first, [None] * monthrange(day.year, day.month)[1])
        months[first].labels[day.day - 1] = label
    return list(months.values())
