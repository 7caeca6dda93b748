"""What one reading task does: turn readings into packed runs, and account for every row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa

from meterseg.readers.packing import pack
from meterseg.readers.readings import Readings, Split
from meterseg.tally import Tally


@dataclass(frozen=True)
class Packed:
    runs: pa.Table
    unreadable: pa.Table | None  # rows for the run's `unreadable_rows` table
    tally: Tally


def read_splits(splits: Iterable[Split]) -> Iterator[Packed]:
    return pack_all(chain.from_iterable(split.read() for split in splits))


def pack_all(batches: Iterable[Readings]) -> Iterator[Packed]:
    for readings in batches:
        yield Packed(pack(readings), None, {"unreadable_rows": readings.unreadable_rows})
