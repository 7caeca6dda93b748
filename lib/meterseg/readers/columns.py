"""Arrow columns, of whatever type the user has, to `Readings`."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.config.input import InputSettings
from meterseg.errors import DataError, SettingsError
from meterseg.readers import clock
from meterseg.readers.readings import Readings

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_UTC_NAMES = {"UTC", "Etc/UTC", "Z", "+00:00", "GMT"}


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """The column called `wanted`, ignoring case and padding."""
    if wanted in names:
        return wanted
    return next((name for name in names if name.strip().lower() == wanted.strip().lower()), None)


def reading_columns(names: Sequence[str], settings: InputSettings, origin: str) -> dict[str, str]:
    """The input's own name for each of `id`, `time`, `value` and, if there is one, `revision`."""
    found = {}
    for role in ("id", "time", "value"):
        found[role] = _require(names, getattr(settings, f"{role}_column"), role, origin)
    if settings.revision_column:
        found["revision"] = _require(names, settings.revision_column, "revision", origin)
    elif revision := find_column(names, "revision"):
        found["revision"] = revision
    return found


def _require(names: Sequence[str], wanted: str, role: str, origin: str) -> str:
    if name := find_column(names, wanted):
        return name
    nearest = (get_close_matches(wanted, names, n=1) or ["NAME"])[0]
    raise DataError(
        f"{origin} has no column '{wanted}'. Its columns are: {', '.join(names[:20])}. "
        f"Name the right one with --set input.{role}_column={nearest}."
    )


def to_readings(table: pa.Table, settings: InputSettings, origin: str) -> Readings:
    """`table` has its columns named by role, as `reading_columns` finds them."""
    rows = len(table)
    if table["id"].null_count or table["time"].null_count:
        table = table.filter(pc.and_(table["id"].is_valid(), table["time"].is_valid()))
    ids, codes = encode_ids(table["id"])
    seconds, offsets = local_seconds(table["time"], settings.timezone, origin)
    tags = {} if offsets is None else {"offset_minutes": offsets}
    if "revision" in table.column_names:
        tags["revision"] = _revisions(table["revision"], origin)
    readings = Readings(
        ids, codes, seconds, _numbers(table["value"], origin), tags, rows - len(table)
    )
    return readings.within(settings)


def encode_ids(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids as text, and each row's index into them."""
    encoded = column.dictionary_encode().combine_chunks()
    ids = encoded.dictionary
    if pa.types.is_floating(ids.type):  # pandas turns integer ids into floats around a gap
        ids = ids.cast(pa.int64())
    ids = pc.utf8_trim_whitespace(ids.cast(pa.string()))
    return ids, encoded.indices.to_numpy().astype(np.int32, copy=False)


def local_seconds(
    column: pa.ChunkedArray, zone: str | None, origin: str
) -> tuple[np.ndarray, np.ndarray | None]:
    """Wall-clock seconds and, where they are known, UTC offsets in minutes."""
    if not pa.types.is_timestamp(column.type):
        return _parse_stamps(column, zone, origin)
    seconds = column.cast(pa.int64()).to_numpy() // _TICKS_PER_SECOND[column.type.unit]
    if column.type.tz is None:
        return seconds, clock.offsets_at(seconds, zone) if zone else None
    if column.type.tz not in _UTC_NAMES:
        return clock.wall_clock(seconds, column.type.tz)
    return clock.wall_clock(seconds, _zone_for_utc(zone, origin))


def _zone_for_utc(zone: str | None, origin: str) -> str:
    if zone is None:
        raise SettingsError(
            f"The stamps in {origin} are UTC instants, and load shapes need the local clock. "
            "Add the meters' zone, such as --timezone Europe/Zurich."
        )
    return zone


def _parse_stamps(
    column: pa.ChunkedArray, zone: str | None, origin: str
) -> tuple[np.ndarray, np.ndarray | None]:
    # A fleet shares its stamps, so each distinct spelling is parsed once.
    encoded = column.dictionary_encode().combine_chunks()
    text, rows = encoded.dictionary.cast(pa.string()), encoded.indices.to_numpy()
    wall_text = pc.replace_substring_regex(text, r"(:\d\d[.\d]*) ?(Z|[+-]\d\d(:?\d\d)?)$", r"\1")
    try:
        wall = pa.chunked_array([wall_text.cast(pa.timestamp("us"))])
        if wall_text.equals(text):
            seconds, offsets = local_seconds(wall, zone, origin)
            return seconds[rows], None if offsets is None else offsets[rows]
        instants = text.cast(pa.timestamp("us", "UTC")).cast(pa.int64()).to_numpy() // 10**6
    except pa.ArrowInvalid as error:
        raise DataError(f"The stamps in {origin} must be ISO 8601. {error}") from None
    seconds, _ = local_seconds(wall, None, origin)
    offsets = ((seconds - instants) // 60).astype(np.int16)
    if not offsets.any():
        seconds, offsets = clock.wall_clock(instants, _zone_for_utc(zone, origin))
    return seconds[rows], offsets[rows]


def _numbers(column: pa.ChunkedArray, origin: str) -> np.ndarray:
    try:
        return column.cast(pa.float32(), safe=False).to_numpy()
    except pa.ArrowException as error:
        raise DataError(f"The values in {origin} must be numbers. {error}") from None


def _revisions(column: pa.ChunkedArray, origin: str) -> np.ndarray:
    for kind in (pa.int64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            return column.cast(kind).cast(pa.int64()).fill_null(0).to_numpy()
        except pa.ArrowException:
            continue
    raise DataError(f"The revisions in {origin} must be whole numbers or ISO 8601 stamps.")
