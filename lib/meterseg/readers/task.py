"""What one reading task does: turn readings into packed runs, and account for every row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa

from meterseg.readers.packing import pack
from meterseg.readers.readings import Readings, Split, joined
from meterseg.tally import Tally

_RUN_READINGS = 24
_WAITING_READINGS = 8_000_000


@dataclass(frozen=True)
class Packed:
    runs: pa.Table
    unreadable: pa.Table | None  # rows for the run's `unreadable_rows` table
    tally: Tally


def read_splits(splits: Iterable[Split]) -> Iterator[Packed]:
    return pack_all(chain.from_iterable(split.read() for split in splits))


def pack_all(batches: Iterable[Readings]) -> Iterator[Packed]:
    for readings in _lengthened(batches):
        yield Packed(pack(readings), readings.unreadable, readings.tally | _example(readings))


def _lengthened(batches: Iterable[Readings]) -> Iterator[Readings]:
    """In a large fleet's rows by time, a batch has few readings of each meter, and short runs are
    dear to shuffle. Such batches wait for the next ones."""
    waiting: list[Readings] = []
    count = meters = 0
    for readings in batches:
        waiting.append(readings)
        count, meters = count + len(readings), max(meters, len(readings.ids))
        if count >= min(_RUN_READINGS * meters, _WAITING_READINGS) or len(waiting) == 1_000:
            yield joined(waiting)
            waiting, count, meters = [], 0, 0
    if waiting:
        yield joined(waiting)


def _example(readings: Readings) -> Tally:
    """For the message about unreadable rows."""
    if not readings.unreadable:
        return {}
    first = readings.unreadable[:1].to_pylist()[0]
    place = f"line {first['line']}" if first["line"] else "a row"
    example = f"{place} of {first['file']}: {first['reason']}"
    count = readings.tally["unreadable_rows"]
    return {"unreadable_examples": {example: count}}
