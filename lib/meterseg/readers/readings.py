"""What every reader produces."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol
from zlib import crc32

import numpy as np
import pyarrow as pa

from meterseg.readers.clock import NO_OFFSET
from meterseg.tally import Tally, add_all

# Bits of the tag `kind`. Most name work that must wait until a meter's readings are together.
END_STAMPED = 1  # `seconds` is the interval's end
POWER = 2  # `kwh` is in kW
REGISTER = 4  # `kwh` is a running total at that moment
BY_POSITION = 8  # on a clock-change day, and timed by its position in the day
HOUR_LATER = 16  # its position lies past 24:00, one hour after `seconds`
UPSTREAM_ESTIMATE = 32
START_ASSUMED = 64  # nothing said whether the stamp is the start or the end

EXPORT = 1  # the lowest bit of the tag `channel`

TAGS: dict[str, np.integer] = {
    "offset_minutes": np.int16(NO_OFFSET),
    "revision": np.int64(0),
    "channel": np.int32(0),
    "kind": np.uint8(0),
}
"""What else is known of a reading, with the value it has when the input doesn't say."""

Tag = np.ndarray | int
"""One value per reading, or one for all."""

UNREADABLE = pa.schema(
    {"file": pa.string(), "line": pa.int64(), "reason": pa.string(), "text": pa.string()}
)


@dataclass(frozen=True)
class Readings:
    """Rows in any order. Row i belongs to meter `ids[codes[i]]`."""

    ids: pa.Array
    codes: np.ndarray  # int32
    seconds: np.ndarray  # int64: the interval's start on the local wall clock
    kwh: np.ndarray  # NaN where the cell is empty
    tags: dict[str, Tag] = field(default_factory=dict)
    tally: Tally = field(default_factory=dict)  # `rows`, `left_out_rows`, `unreadable_rows`
    unreadable: pa.Table | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def where(self, keep: np.ndarray) -> Readings:
        if keep.all():
            return self
        tags = {name: pick(tag, keep) for name, tag in self.tags.items()}
        return replace(
            self, codes=self.codes[keep], seconds=self.seconds[keep], kwh=self.kwh[keep], tags=tags
        )


class Split(Protocol):
    """A piece of the input that one task can read by itself."""

    @property
    def size_bytes(self) -> int: ...

    def read(self) -> Iterator[Readings]: ...


def joined(parts: list[Readings]) -> Readings:
    if len(parts) == 1:
        return parts[0]
    encoded = pa.concat_arrays([part.ids for part in parts]).dictionary_encode()
    renumbered = np.split(encoded.indices.to_numpy(), np.cumsum([len(p.ids) for p in parts]))
    tags: dict[str, Tag] = {}
    for name, absent in TAGS.items():
        own = [part.tags.get(name, int(absent)) for part in parts]
        if all(np.ndim(tag) == 0 for tag in own) and (len(set(own)) == 1):
            tags[name] = own[0]
        else:
            full = (np.full(len(p), tag, absent.dtype) for p, tag in zip(parts, own, strict=True))
            tags[name] = np.concatenate(list(full))
    unreadable = [part.unreadable for part in parts if part.unreadable]
    return Readings(
        encoded.dictionary,
        np.concatenate([new[part.codes] for part, new in zip(parts, renumbered, strict=False)]),
        np.concatenate([part.seconds for part in parts]),
        np.concatenate([part.kwh for part in parts]),
        tags,
        add_all(part.tally for part in parts),
        pa.concat_tables(unreadable) if unreadable else None,
    )


def listed_rows(rows: Sequence[tuple[str, int | None, str, str]]) -> pa.Table | None:
    """From tuples of file, line, reason and text."""
    ordered = sorted(rows, key=lambda row: row[1] or 0)
    return (
        pa.table(list(map(list, zip(*ordered, strict=True))), schema=UNREADABLE) if rows else None
    )


def pick(tag: Tag, rows: np.ndarray) -> Tag:
    return tag[rows] if isinstance(tag, np.ndarray) else tag


def channel_of(name: str, exports: bool) -> int:
    """A number for one of a meter's series. Series add up; values within one are repeats."""
    return (crc32(name.encode()) >> 2 << 1) + exports
