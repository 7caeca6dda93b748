"""The cleaned readings of many meters, as flat arrays with offsets."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

DAY_SECONDS = 86_400
DAY_MINUTES = 1_440

# Bits of `MeterBlock.flags`.
MISSING = 1  # not measured; stays set when the value is filled
INTERPOLATED = 2
ESTIMATED = 4
CONFLICT = 8
STUCK = 16
IMPOSSIBLE = 32
REPEATED_HOUR = 64  # holds the energy of both autumn clock-change hours
SKIPPED_HOUR = 128  # the spring clock change leapt over it


@dataclass(frozen=True)
class MeterBlock:
    """Meter m owns days `day_offsets[m]:day_offsets[m+1]`; day d owns values
    `value_offsets[d]:value_offsets[d+1]`, one per interval from local midnight.

    Only days with a reading are held, so a stray stamp costs one day and stretches nothing.
    Values are NaN where they were neither measured nor filled.
    """

    ids: pa.Array
    interval_minutes: np.ndarray  # per meter; 0 when unknown
    day_offsets: np.ndarray
    days: np.ndarray  # local dates, counted from 1970-01-01
    valid: np.ndarray  # per day
    value_offsets: np.ndarray
    import_kwh: np.ndarray
    export_kwh: np.ndarray
    flags: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def meter_value_offsets(self) -> np.ndarray:
        return self.value_offsets[self.day_offsets]


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners(offsets: np.ndarray) -> np.ndarray:
    """For each element, the index of the range that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def count_in(offsets: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """How many elements of each range are true."""
    return np.diff(np.searchsorted(np.flatnonzero(chosen), offsets))
