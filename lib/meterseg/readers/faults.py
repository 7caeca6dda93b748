"""Account for the rows that can't be read."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.readers.header import is_filler
from meterseg.readers.layout import Layout
from meterseg.readers.readings import (
    UNREADABLE,
)
from meterseg.readers.tables import Rows
from meterseg.readers.text_cells import is_tidy, mask

Faults = dict[str, np.ndarray | None]
"""For each reason why a row can't be read, the rows that it applies to, if any."""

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
) -> pa.Table | None:
    found = [(line, "the row doesn't match the header", text) for line, text in rows.broken]
    named = left_out
    for reason, faulty in faults.items():
        if faulty is not None and faulty.any():
            lines, texts = rows.locate(np.flatnonzero(faulty if named is None else faulty & ~named))
            found += zip(lines, [reason] * len(texts), texts, strict=True)
            named = union([named, faulty])
    header = rows.header or layout.columns
    kept = [(origin, line, why, text) for line, why, text in found if not is_filler(text, header)]
    kept.sort(key=lambda row: row[1] or 0)
    return pa.table(list(map(list, zip(*kept, strict=True))), schema=UNREADABLE) if kept else None


def union(masks: Iterable[np.ndarray | None]) -> np.ndarray | None:
    given = [rows for rows in masks if rows is not None and rows.any()]
    return np.logical_or.reduce(given) if given else None
