"""Size, base, peak, timing and variability of each meter's load, after VISDOM."""

from itertools import pairwise

import numpy as np

from meterseg.cleaning.calendar import (
    SEASONS,
    TARIFF_PERIODS,
    is_rest_day,
    season_of,
    tariff_period_of,
)
from meterseg.config.calendar import CalendarSettings
from meterseg.features.days import Columns, DayMatrix, ratio, slot_hours
from meterseg.features.peaks import CATEGORIES, peak_categories

DAY_TYPES = ("workday", "rest_day")
DAYPARTS = ("night", "morning", "afternoon", "evening")  # six hours each, from midnight


def profile_columns(day_type: str, slots: int) -> list[str]:
    hours = slot_hours(slots)
    return [f"{day_type}_{int(hour):02}{round(hour % 1 * 60):02}_kw" for hour in hours]


def daypart_kw(kw: np.ndarray) -> np.ndarray:
    return kw.reshape(*kw.shape[:-1], len(DAYPARTS), kw.shape[-1] // len(DAYPARTS)).mean(axis=-1)


def or_other_day_type(profiles: np.ndarray) -> np.ndarray:
    """(..., 2, slots), where a day type with no days borrows the other's profile."""
    return np.where(np.isnan(profiles), profiles[..., ::-1, :], profiles)


def describe_load(days: DayMatrix, calendar: CalendarSettings) -> Columns:
    profile = days.means(days.kw)
    by_day_type = days.means(days.kw, is_rest_day(days.days, calendar), 2)
    daily = _daily(days, profile)
    mean = dict(zip(daily, days.means(np.column_stack(list(daily.values()))).T, strict=True))
    by_season = days.means(daily["kw"][:, None], season_of(days.days, calendar), len(SEASONS))
    tariff = tariff_period_of(days.slot_hours, calendar)
    base_kw, high_kw, peak_kw = _percentiles(days, (0.03, 0.97, 1))
    deviation = days.means((daily["kw"] - mean["kw"][days.meter])[:, None] ** 2)[:, 0]
    columns = {
        "kwh_per_day": 24 * mean["kw"],
        **_named("{}_kwh_per_day", DAY_TYPES, 24 * by_day_type.mean(axis=2)),
        **_named("{}_kwh_per_day", SEASONS, 24 * by_season[:, :, 0]),
        "base_kw": base_kw,
        "high_kw": high_kw,
        "peak_kw": peak_kw,
        "peak_hour": days.slot_hours[profile.argmax(axis=1)],
        "peak_category": CATEGORIES[peak_categories(profile)],
        "load_factor": mean["kw"] / peak_kw,
        "daily_min_kw": mean["min"],
        "daily_max_kw": mean["max"],
        "daily_range_kw": mean["max"] - mean["min"],
        "hours_above_mid_range": mean["hours_high"],
        "night_to_afternoon_ratio": ratio(_mean_over(profile, 2, 5), _mean_over(profile, 16, 19)),
        **{
            f"{name}_period_share": (profile * (tariff == period)).sum(axis=1) / profile.sum(axis=1)
            for period, name in enumerate(TARIFF_PERIODS)
        },
        **_named("{}_kw", DAYPARTS, daypart_kw(profile)),
        "daily_kwh_cv": np.sqrt(deviation) / mean["kw"],
        "day_to_day_variability": mean["off_profile"] / mean["kw"],
        "shape_entropy_bits": _category_entropy(days),
    }
    for day_type, kw in zip(DAY_TYPES, or_other_day_type(by_day_type).swapaxes(0, 1), strict=True):
        columns |= dict(zip(profile_columns(day_type, days.slots), kw.T, strict=True))
    return columns


def describe_export(export: DayMatrix) -> Columns:
    profile = export.means(export.kw)
    exports = profile.max(axis=1) > 0
    return {
        "export_kwh_per_day": 24 * profile.mean(axis=1),
        "export_peak_hour": np.where(exports, export.slot_hours[profile.argmax(axis=1)], np.nan),
    }


def _daily(days: DayMatrix, profile: np.ndarray) -> Columns:
    # With slots as the first axis, numpy reduces whole rows at a time.
    kw = np.ascontiguousarray(days.kw.T)
    lowest, highest = kw.min(axis=0), kw.max(axis=0)
    usual = np.repeat(profile.T.astype(np.float32), days.day_counts, axis=1)
    return {
        "kw": sum(kw) / days.slots,
        "min": lowest,
        "max": highest,
        "hours_high": (kw > (lowest + highest) / 2).sum(axis=0, dtype=np.int8) * (24 / days.slots),
        "off_profile": sum(np.abs(kw - usual)) / days.slots,
    }


def _percentiles(days: DayMatrix, shares: tuple[float, ...]) -> np.ndarray:
    ordered = days.kw.ravel().copy()
    edges = days.offsets * days.slots
    for start, end in pairwise(edges.tolist()):
        ordered[start:end].sort()
    position = np.array(shares)[:, None] * (np.diff(edges) - 1)
    below, above = (ordered[edges[:-1] + cut(position).astype(int)] for cut in (np.floor, np.ceil))
    return below + (above - below) * (position % 1)


def _category_entropy(days: DayMatrix) -> np.ndarray:
    cell = days.meter * len(CATEGORIES) + peak_categories(days.kw)
    seen = np.bincount(cell, minlength=len(days) * len(CATEGORIES)).reshape(-1, len(CATEGORIES))
    shares = seen / days.day_counts[:, None]
    return (shares * np.log2(ratio(np.ones(1), shares, 1))).sum(axis=1)


def _mean_over(profile: np.ndarray, first_hour: int, end_hour: int) -> np.ndarray:
    per_hour = profile.shape[1] // 24
    return profile[:, first_hour * per_hour : end_hour * per_hour].mean(axis=1)


def _named(pattern: str, names: tuple[str, ...], values: np.ndarray) -> Columns:
    return {pattern.format(name): column for name, column in zip(names, values.T, strict=True)}
