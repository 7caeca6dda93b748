"""Judge the whole input from the summed tallies of reading and cleaning."""

from meterseg.cleaning.clock_change import refuse_hidden_clock_change
from meterseg.config import Settings
from meterseg.errors import DataError
from meterseg.tally import Tally


def check_input(tally: Tally, settings: Settings) -> list[str]:
    """Raises if the job must stop, and returns warnings otherwise."""
    if not tally.get("meters"):
        period = " between --start and --end" if settings.input.start or settings.input.end else ""
        raise DataError(f"The input is empty: it holds no readings{period}.")
    refuse_hidden_clock_change(tally["repeated_hours"], tally["meters_by_day"])
    unreadable = tally.get("unreadable_rows", 0)
    return [f"{unreadable:,} rows could not be read."] if unreadable else []
