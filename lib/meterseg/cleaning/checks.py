"""Judge the whole input from the summed tallies of reading and cleaning."""

from meterseg.cleaning.clock_change import refuse_hidden_clock_change
from meterseg.config import Settings
from meterseg.config.input import InputSettings
from meterseg.errors import DataError, SettingsError
from meterseg.tally import Tally

_NOTABLE_CONFLICT_SHARE = 0.05


def check_input(tally: Tally, settings: Settings) -> list[str]:
    """Raises if the job must stop, and returns warnings otherwise."""
    warnings = _check_unreadable(tally, settings.input)
    if not tally.get("meters"):
        period = " between --start and --end" if settings.input.start or settings.input.end else ""
        others = tally.get("left_out_rows")
        cause = (
            f" {others:,} rows of other commodities or channels were left out." if others else ""
        )
        raise DataError(f"The input is empty: it holds no readings{period}.{cause}")
    refuse_hidden_clock_change(tally["repeated_hours"], tally["meters_by_day"])
    _refuse_misreading(tally["signs"], settings.input)
    if strays := tally["stray_stamps"]:
        warnings.append(f"{strays:,} readings dated before 1990 or after 2099 were left out.")
    if (conflicts := tally["conflicting_readings"]) > _NOTABLE_CONFLICT_SHARE * tally["readings"]:
        warnings.append(
            f"{conflicts:,} stamps have conflicting values, of which the largest was kept. If a "
            "column tells them apart, name it as input.revision_column or input.channel_column."
        )
    return warnings


def _check_unreadable(tally: Tally, settings: InputSettings) -> list[str]:
    unreadable = tally.get("unreadable_rows", 0)
    if not unreadable:
        return []
    examples = tally["unreadable_examples"]
    example = max(sorted(examples), key=examples.get)
    summary = f"{unreadable:,} of {tally['rows']:,} rows could not be read, such as {example}."
    if unreadable > settings.max_unreadable_share * tally["rows"]:
        raise DataError(
            f"{summary} Mend them, or allow more than {settings.max_unreadable_share:.0%} with "
            "--set input.max_unreadable_share=SHARE."
        )
    return [summary]


def _refuse_misreading(signs: Tally, settings: InputSettings) -> None:
    """What a sample of rows could not show, whole meters can."""
    if settings.cumulative is None and 2 * signs["rising"] > signs["series"]:
        raise SettingsError(
            "Most meters' values only ever rise, as a register's do. Add --set "
            "input.cumulative=true if they are running totals, or false if each is one interval's."
        )
    if 2 * signs["end_stamped"] > signs["series"]:
        raise SettingsError(
            "Most meters' stamps run from just after midnight to midnight, so they may mark the "
            "intervals' ends. Add --set input.stamps=end or --set input.stamps=start."
        )
