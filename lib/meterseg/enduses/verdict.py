"""Which meters and days can be split and, if not, why."""

from dataclasses import dataclass

import numpy as np

from meterseg.block import count_in
from meterseg.enduses.hours import WEATHER_REACH_DAYS, Hours
from meterseg.errors import DataError
from meterseg.tally import Tally, counts

SPLIT = "split"
MIN_DAYS = 7  # to see a response to temperature
_UNSPLIT = {
    "no_station": "have no station in --weather; name it in the `station` column of --meters",
    "no_weather": f"have temperatures on fewer than {MIN_DAYS} of their valid days; "
    "give --weather that covers the readings' dates",
    "too_few_days": "have too few valid days on which the load varies; "
    f"{MIN_DAYS} are needed with weather, and 1 without",
}


@dataclass(frozen=True)
class Verdict:
    status: np.ndarray  # per meter: SPLIT or the reason
    days: np.ndarray  # per day: whether it is split
    tally: Tally


def judge(hours: Hours, stations: np.ndarray | None) -> Verdict:
    needed = 1 if hours.celsius is None else MIN_DAYS
    applies = {
        "too_few_days": count_in(hours.offsets, hours.sound) < needed,
        "no_station": np.zeros(len(hours), bool) if stations is None else stations < 0,
        "no_weather": count_in(hours.offsets, hours.sound & hours.has_weather) < needed,
    }
    status = np.select(list(applies.values()), list(applies), SPLIT)
    split = (status == SPLIT)[hours.meter]
    tally = {
        "meters_by_end_use_status": counts(status),
        "days_without_weather": int((split & ~hours.has_weather).sum()),
    }
    return Verdict(status, split & hours.has_weather, tally)


def warnings(tally: Tally, fate: str = "All of their load is counted as `other`.") -> list[str]:
    """From the summed tallies. Raises if no meter at all can be split."""
    statuses = tally.get("meters_by_end_use_status", {})
    notes = [f"{statuses[s]:,} meters {cause}." for s, cause in _UNSPLIT.items() if s in statuses]
    if notes and SPLIT not in statuses:
        raise DataError("\n".join(["No meter's load can be split into end uses.", *notes]))
    if days := tally.get("days_without_weather"):
        notes.append(
            f"{days:,} meter-days are over {WEATHER_REACH_DAYS} days from any temperature."
        )
    return [f"{note} {fate}" for note in notes]
