"""What numbers, stamps, ids and labels have in common when they arrive as text."""

from string import ascii_letters, digits
from typing import TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.readers import words

Column: TypeAlias = pa.Array | pa.ChunkedArray

_PADDING = "\0 \t\r\n\u200b\ufeff"
_TIDY = (ascii_letters + digits + "_-").encode()
_NO_ID = pa.array(["null", "Null", "NULL", "nan", "NaN", "N/A", "#N/A", "-", "\\N"])


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def distinct(column: Column) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells and each row's index into them, so that each is worked on only once."""
    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    if column.type in (pa.null(), pa.string_view()):
        column = column.cast(pa.string())
    encoded = column.dictionary_encode().combine_chunks()
    cells, rows = encoded.dictionary, encoded.indices
    if rows.null_count:
        rows = rows.cast(pa.int32()).fill_null(len(cells))
        cells = pa.concat_arrays([cells, pa.nulls(1, cells.type)])
    return cells, rows.to_numpy().astype(np.int32, copy=False)


def trimmed(cells: pa.Array) -> pa.Array:
    """Text in one Unicode form, without padding or the ="..." that guards it in a spreadsheet."""
    text = cells.cast(pa.string()).fill_null("")
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        plain = (normalize("NFKC", cell).replace("\u2212", "-") for cell in text.to_pylist())
        text = pa.array(plain, pa.string())
    text = pc.utf8_trim(text, _PADDING)
    if pc.any(pc.ends_with(text, '"')).as_py():
        text = pc.utf8_trim(pc.replace_substring_regex(text, '^=?"(.*)"$', r"\1"), _PADDING)
    return text


def folded(cells: pa.Array) -> pa.Array:
    """Trimmed and in lower case. A word for nothing, such as Null, becomes ''."""
    text = pc.utf8_lower(trimmed(cells))
    return pc.if_else(pc.is_in(text, pa.array(words.EMPTY)), "", text)


def mask(flags: Column) -> np.ndarray:
    return np.asarray(flags.fill_null(False), bool)


def read_ids(column: Column) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids as text, '' for none, and each row's index into them."""
    cells, rows = distinct(column)
    if pa.types.is_floating(cells.type):  # pandas turns integer ids into floats around a gap
        cells = pc.if_else(pc.is_finite(cells), cells, None)
        if pc.all(pc.equal(pc.floor(cells), cells)).as_py():
            exact = cells.cast(pa.int64(), safe=False).cast(pa.string())
            cells = pc.if_else(pc.less(cells, 2.0**53), exact, cells.cast(pa.string()))
    ids = cells.cast(pa.string())
    if not is_tidy(ids):
        ids = pc.replace_substring_regex(trimmed(ids), r"^'?(\d+)(\.0)?$", r"\1")
    absent = pc.is_in(ids, _NO_ID)
    return pc.if_else(absent, "", ids) if absent.true_count else ids, rows


def is_tidy(text: pa.Array) -> bool:
    """Only letters, digits and dashes, as most ids are. Far quicker to see than any pattern."""
    return not text.null_count and not bytes(text.buffers()[2] or b"").translate(None, _TIDY)


def constant(value: str, rows: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])
