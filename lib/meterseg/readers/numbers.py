"""Cells to numbers, with either decimal mark."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.readers.text_cells import Column, distinct, folded, is_text, mask

LOOKS_NUMERIC = re.compile(
    r"[-+(]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?[-)]? ?([km]?wh?|°?c|m2)?|[-+]?inf\w*"
)
EITHER_MARK = r"^[-+(]?[1-9]\d{0,2}[.,]\d{3}\D*$"


def read_numbers(
    column: Column, decimal: str = "point", unit: str | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Floats, NaN where a cell is empty or unreadable, and which rows are the latter, if any."""
    if not is_text(column.type):
        if column.type not in (pa.float32(), pa.float64()):
            column = column.cast(pa.float64(), safe=False)
        return column.to_numpy(zero_copy_only=False), None
    cells, rows = distinct(column)
    text = folded(cells)
    mark, group = (r"\.", ",") if decimal == "point" else (",", r"\.")
    bare = pc.replace_substring_regex(text, rf" ?{unit.lower()}$", "") if unit else text
    bare = pc.replace_substring_regex(bare, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)"
    pattern = rf"^[-+]?(({whole}({mark}\d*)?|{mark}\d+)(e[-+]?\d{{1,3}})?|inf|infinity)$"
    readable = pc.match_substring_regex(bare, pattern)
    digits = pc.replace_substring(pc.replace_substring_regex(bare, f"[{group}' +]", ""), ",", ".")
    values = pc.if_else(readable, digits, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    bad = ~mask(readable) & mask(pc.not_equal(text, ""))
    return values[rows], bad[rows] if bad.any() else None


def decimal_shown(cells: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use. 0,350 and 1.234,5 tell; 1,234 doesn't."""
    votes = {"point": 0, "comma": 0}
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if marks and LOOKS_NUMERIC.fullmatch(cell) and not re.match(EITHER_MARK, cell):
            only_groups = len(marks) > 1 and len(set(marks)) == 1
            votes["point" if (marks[-1] == ".") != only_groups else "comma"] += 1
    return max(votes, key=lambda mark: votes[mark]) if any(votes.values()) else None
