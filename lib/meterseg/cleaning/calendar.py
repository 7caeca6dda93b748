"""Day types, seasons and tariff periods. Days are local dates counted from 1970-01-01."""

from functools import cache
from typing import get_args

import numpy as np

from meterseg.config.calendar import CalendarSettings, Weekday, covers

SEASONS = ("winter", "spring", "summer", "autumn")
TARIFF_PERIODS = ("peak", "flat", "valley")


def is_rest_day(days: np.ndarray, settings: CalendarSettings) -> np.ndarray:
    by_weekday = np.isin(get_args(Weekday), settings.rest_days)
    rest = by_weekday[(days + 3) % 7]  # day 0 was a Thursday
    if settings.country:
        years = np.unique(np.unique(days).astype("datetime64[D]").astype("datetime64[Y]"))
        for year in years.astype(int) + 1970:
            rest |= np.isin(days, _holidays(settings.country, int(year)))
    return rest


def season_of(days: np.ndarray, settings: CalendarSettings) -> np.ndarray:
    """Indices into SEASONS, by whole months."""
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return (months + (1 if settings.hemisphere == "north" else 7)) % 12 // 3


def tariff_period_of(hours: np.ndarray, settings: CalendarSettings) -> np.ndarray:
    """Indices into TARIFF_PERIODS."""
    peak = [covers(settings.peak_hours, hour) for hour in hours]
    valley = [covers(settings.valley_hours, hour) for hour in hours]
    return np.select([peak, valley], [0, 2], 1)


@cache
def _holidays(code: str, year: int) -> np.ndarray:
    from holidays import country_holidays  # slow to import, and seldom needed

    country, _, region = code.partition("-")
    dates = country_holidays(country, subdiv=region or None, years=year)
    return np.array(list(dates), "datetime64[D]").astype(np.int64)
