"""Account for the rows that can't be read."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.readers.header import is_filler
from meterseg.readers.layout import Layout
from meterseg.readers.readings import listed_rows
from meterseg.readers.tables import Rows
from meterseg.readers.text_cells import distinct, is_tidy, mask, trimmed

Faults = dict[str, np.ndarray | None]
"""For each reason why a row can't be read, the rows that it applies to, if any."""

_LISTED_OF_A_FLOOD = 10_000
_BAD_IDS = {
    "no meter id": "^$",
    "the meter id is in another encoding; set input.encoding": "\ufffd",
    "a spreadsheet has rounded the meter id": r"^\d[.,]\d+[eE]\+\d\d$",
}


def id_faults(ids: pa.Array, rows: np.ndarray) -> Faults:
    if is_tidy(ids) and pc.min(pc.binary_length(ids)).as_py():
        return {}
    found = {why: mask(pc.match_substring_regex(ids, bad)) for why, bad in _BAD_IDS.items()}
    return {reason: bad[rows] for reason, bad in found.items() if bad.any()}


def unreadable_rows(
    rows: Rows, faults: Faults, left_out: np.ndarray | None, layout: Layout, origin: str
) -> tuple[pa.Table | None, int]:
    """The rows to keep for the user, and how many there are in all."""
    found = [(line, "the row doesn't match the header", text) for line, text in rows.broken]
    unlisted = 0
    if union(faults.values()) is not None:
        named = union([left_out, _blank(rows.table, layout)])
        for reason, faulty in faults.items():
            if faulty is None:
                continue
            own = np.flatnonzero(faulty if named is None else faulty & ~named)
            # Where most rows share one fault, listing them all would only delay the stop.
            listed = own[:_LISTED_OF_A_FLOOD] if 2 * len(own) > len(rows.table) else own
            lines, texts = rows.locate(listed)
            found += zip(lines, [reason] * len(texts), texts, strict=True)
            unlisted += len(own) - len(listed)
            named = union([named, faulty])
    header = rows.header or layout.columns
    kept = [(origin, line, why, text) for line, why, text in found if not is_filler(text, header)]
    return listed_rows(kept), len(kept) + unlisted


def _blank(table: pa.Table, layout: Layout) -> np.ndarray:
    """A spreadsheet may add a million rows of nothing but separators."""
    blank = np.ones(len(table), bool)
    for name in layout.columns[:4]:
        cells, rows = distinct(table[name])
        blank &= mask(pc.equal(trimmed(cells), ""))[rows]
    return blank


def union(masks: Iterable[np.ndarray | None]) -> np.ndarray | None:
    given = [rows for rows in masks if rows is not None and rows.any()]
    return np.logical_or.reduce(given) if given else None
