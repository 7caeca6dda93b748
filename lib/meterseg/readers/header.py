"""Find the header among a file's first rows: below any titles, above any row of units."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from unicodedata import normalize

from meterseg.errors import DataError
from meterseg.readers import limits, words
from meterseg.readers.stamps import LOOKS_DATED
from meterseg.readers.tables import Heading

Cells = Sequence[str]
FindHeader = Callable[[Sequence[Cells]], int | None]

SEARCHED_ROWS = 100
_SEARCHED_COLUMNS = 400


def above_readings(rows: Sequence[Cells]) -> int | None:
    """Titles may hold dates and header words too, so the rows further down decide."""
    dated_at = [_first_date(row) for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    used = [index for index, count in enumerate(filled) if count >= 2]
    if used and sum(map(_is_date, rows[used[0]])) > max(2, filled[used[0]] / 2):
        return None  # the dates run across
    later = [dated_at[index] for index in used[len(used) // 2 :]]
    place = Counter(later).most_common(1)[0][0] if later else None
    undated = [index for index in used if dated_at[index] is None]
    if place is None:  # the dates are plain numbers, or there are none
        timed = [i for i in undated if any(words.has(c, "time", "year") for c in rows[i][:20])]
        return max(timed or undated[:1], key=lambda index: filled[index], default=None)
    body = [index for index in used if dated_at[index] == place]
    usual = Counter(filled[index] for index in body).most_common(1)[0][0]
    full = [i for i in undated if i < body[-1] and filled[i] >= 0.6 * usual and not _units(rows[i])]
    named = [i for i in full if place < len(rows[i]) and words.has(rows[i][place], "time", "end")]
    if not named:
        first = next(index for index in body if filled[index] >= usual)
        return max((index for index in full if index < first), default=None)
    ends = [*named[1:], len(rows)]
    lengths = [sum(a < index < b for index in body) for a, b in zip(named, ends, strict=True)]
    return rows.index(rows[named[lengths.index(max(lengths))]])


def heading_of(rows: Sequence[Cells], find: FindHeader, origin: str) -> tuple[Heading, int] | None:
    """The heading and the index of the first row below it. None if there is no table at all."""
    limits.check_columns(origin, max(map(len, rows), default=0))
    rows = [[cell.strip().strip('"').strip() for cell in row] for row in rows[:SEARCHED_ROWS]]
    index = find(rows)
    if index is None:
        if not any(map(any, rows)):
            return None
        raise DataError(
            f"No header row was found in the first {SEARCHED_ROWS} lines of {origin}. It needs "
            "a row of column names, such as meter_id,ts,kwh, above the values. Dates belong in "
            "a column, not in the header."
        )
    widths = Counter(len(row) for row in rows[index + 1 :] if any(row))
    width = widths.most_common(1)[0][0] if widths else len(rows[index])
    names = list(rows[index])
    # Either the header or the rows may end in a separator that the other lacks.
    while len(names) > width and not names[-1]:
        names.pop()
    if not any(any(row[len(names) :]) for row in rows[index + 1 :] if len(row) == width):
        names += [""] * (width - len(names))
    notes = tuple(tuple(row) for row in rows[:index] if any(row))
    heading = Heading(origin, _distinct(names), notes)
    below = rows[index + 1] if index + 1 < len(rows) else []
    if not _units(below):
        return heading, index + 1
    return replace(heading, units=dict(zip(heading.names, below, strict=False))), index + 2


def is_filler(line: str, names: Sequence[str]) -> bool:
    """A row that is blank, a rule, a comment, a total or the header over again."""
    said = words.plain(line[:2_000]).split()
    if not said or (line.startswith("#") and not re.search(r"\d:\d\d", line)):
        return True
    if any(words.is_one(word, "total") for word in said[:2]):
        return True
    return len(said) > 1 and words.squashed(" ".join(names)[:2_400]).startswith("".join(said[:20]))


def _first_date(row: Cells) -> int | None:
    return next((at for at, cell in enumerate(row[:_SEARCHED_COLUMNS]) if _is_date(cell)), None)


@lru_cache(maxsize=1 << 14)
def _is_date(cell: str) -> bool:
    return 6 <= len(cell) <= 60 and bool(LOOKS_DATED.match(normalize("NFKC", cell).lower()))


def _units(row: Cells) -> bool:
    has_unit = any(words.as_unit(cell) or "°" in cell for cell in row[:_SEARCHED_COLUMNS])
    named = any(words.is_one(cell, "id") or words.has(cell, "time") for cell in row[:20])
    return has_unit and not named and not any(cell[:1].isdigit() for cell in row)


def _distinct(names: Cells) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(
            name if seen[name] == 1 else f"{name} ({seen[name]})" if name else " " * seen[name]
        )
    return tuple(unique)
