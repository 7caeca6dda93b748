"""Keep to `--start` and `--end`, and avoid reading what lies outside them."""

import re
from bisect import bisect_right
from datetime import date, timedelta

import numpy as np

from meterseg.block import DAY_SECONDS
from meterseg.config.input import InputSettings
from meterseg.readers.files import DataFile
from meterseg.readers.readings import END_STAMPED, REGISTER, Readings

# A folder or a row group may go by UTC, by another zone, or by the intervals' ends.
_MARGIN_DAYS = 1
_DATE_KEYS = ("date", "dt", "ds", "day", "month", "read_date", "reading_date")


def within(readings: Readings, settings: InputSettings) -> Readings:
    if not (settings.start or settings.end):
        return readings
    first, after = _period_seconds(settings)
    kind = readings.tags.get("kind", 0)
    # The period's last interval ends, and its registers are last read, at the next midnight.
    begun = readings.seconds - (kind & END_STAMPED > 0) >= first
    return readings.where(
        begun & (readings.seconds - (kind & (END_STAMPED | REGISTER) > 0) < after)
    )


def may_overlap(earliest_seconds: float, latest_seconds: float, settings: InputSettings) -> bool:
    first, after = _period_seconds(settings)
    margin = _MARGIN_DAYS * DAY_SECONDS
    return latest_seconds > first - margin and earliest_seconds < after + margin


def files_in_period(files: list[DataFile], settings: InputSettings) -> list[DataFile]:
    """A dated folder is taken to reach to the next one, since it may hold a week or a month."""
    if not (settings.start or settings.end):
        return files
    dated = [(file, *_folder_date(file)) for file in files]
    dates: dict[str, set[float]] = {}
    for _, family, second in dated:
        dates.setdefault(family, {np.inf}).add(second)
    ordered = {family: sorted(seconds) for family, seconds in dates.items()}
    return [
        file
        for file, family, second in dated
        if second == -np.inf
        or may_overlap(second, ordered[family][bisect_right(ordered[family], second)], settings)
    ]


def _folder_date(file: DataFile) -> tuple[str, float]:
    """The folder above the dated ones, and the start of their date: -inf if there is none."""
    values = {key.lower(): value for key, value in file.partition_values.items()}
    keys = "|".join(("year", *_DATE_KEYS))
    family = re.split(f"/(?:{keys})=", file.location.path, flags=re.IGNORECASE)[0]
    spellings = [values[key] for key in _DATE_KEYS if key in values]
    if "year" in values:
        day = values.get("day", "1") if "month" in values else "1"
        spellings.append(f"{values['year']}-{values.get('month', '1'):0>2}-{day:0>2}")
    for spelling in spellings:
        try:
            return family, _seconds(date.fromisoformat(spelling + "-01" * (len(spelling) == 7)))
        except ValueError:
            continue
    return family, -np.inf


def _period_seconds(settings: InputSettings) -> tuple[float, float]:
    """The half-open wall-clock range that `--start` and `--end` allow."""
    first = _seconds(settings.start) if settings.start else -np.inf
    return first, _seconds(settings.end) + DAY_SECONDS if settings.end else np.inf


def _seconds(day: date) -> float:
    return (day - date(1970, 1, 1)) / timedelta(seconds=1)
