"""Notice an autumn clock change among zone-less stamps, where it would pass for repeats."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from meterseg.cleaning.series import RawSeries
from meterseg.errors import SettingsError
from meterseg.readers.clock import NO_OFFSET
from meterseg.tally import Tally, counts

_HOUR = 3_600
_CHANGE_HOURS = (23, 0, 1, 2, 3)


def repeated_night_hours(raw: RawSeries, interval_minutes: np.ndarray) -> Tally:
    """For each wall-clock hour, the meters that repeat all of it and neither neighbour."""
    rows = np.flatnonzero(raw.seconds[1:] == raw.seconds[:-1])
    meter = np.searchsorted(raw.offsets, rows, "right") - 1
    zoneless = raw.tags["offset_minutes"][raw.run[rows]] == NO_OFFSET
    keep = zoneless & (rows + 1 < raw.offsets[meter + 1])
    stamps = np.unique((meter[keep] << 32) * 60 + raw.seconds[rows[keep]] // 60)
    keys, repeats = np.unique(stamps // 60, return_counts=True)
    hours = keys & 0xFFFFFFFF
    whole = repeats * interval_minutes[keys >> 32] >= 60
    alone = ~np.isin(keys - 1, keys) & ~np.isin(keys + 1, keys)
    return counts(hours[whole & alone & np.isin(hours % 24, _CHANGE_HOURS)])


def refuse_hidden_clock_change(repeated_hours: Tally, meters_by_day: Tally) -> None:
    for hour, meters in sorted(repeated_hours.items()):
        wall = datetime(1970, 1, 1) + timedelta(seconds=hour * _HOUR)
        if 4 * meters >= meters_by_day.get(hour // 24, 0) and _comes_twice_somewhere(wall):
            raise SettingsError(
                f"The hour from {wall:%Y-%m-%d %H:%M} comes twice, as at an autumn clock change. "
                "Add the meters' zone, such as --timezone Europe/Zurich, so that both hours "
                "count, or --timezone UTC if their clocks never change."
            )


def _comes_twice_somewhere(wall: datetime) -> bool:
    stamps = (wall.replace(tzinfo=ZoneInfo(name)) for name in available_timezones())
    return any(stamp.replace(fold=1).timestamp() > stamp.timestamp() for stamp in stamps)
