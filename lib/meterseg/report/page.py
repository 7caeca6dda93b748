"""One offline HTML file from a template that extends `base.html`."""

from collections.abc import Iterable
from datetime import date
from functools import cache
from math import floor, isfinite, log10
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from meterseg import __version__
from meterseg.report.charts import colour

_ABSENT = "\N{EN DASH}"


def render(template: str, title: str, **context: Any) -> str:
    """Every value is escaped. Templates have the filters below, and `colour`."""
    return _environment().get_template(template).render(title=title, **context)


def whole(value: float) -> str:
    return f"{value:,.0f}"


def figure(value: float | None) -> str:
    """Three significant digits, and every digit before the point."""
    if value is None or not isfinite(value):
        return _ABSENT
    decimals = min(max(2 - floor(log10(abs(value))), 0), 3) if value else 0
    return f"{value:,.{decimals}f}"


def percent(share: float | None) -> str:
    """Never rounds a few to none, or most to all."""
    if share is None or not isfinite(share):
        return _ABSENT
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def plural(count: float, noun: str) -> str:
    return f"{whole(count)} {noun}{'' if count == 1 else 's'}"


def day(iso_date: object) -> str:
    when = date.fromisoformat(str(iso_date))
    return f"{when.day} {when:%B %Y}"


def clock(hour: float) -> str:
    return f"{int(hour):02}:{round(hour % 1 * 60):02}"


def hours(spans: Iterable[tuple[float, float]]) -> str:
    """Such as 07:00-09:00 and 17:30-21:00."""
    return " and ".join("\N{EN DASH}".join(map(clock, span)) for span in spans) or "none"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("meterseg.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a page is rendered once, so compiling it is most of the cost
    )
    filters = (whole, figure, percent, plural, day, clock, hours)
    environment.filters |= {each.__name__: each for each in filters}
    environment.globals |= {"colour": colour, "version": __version__}
    return environment
