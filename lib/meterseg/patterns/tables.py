"""The patterns of a block of meters, and the tables that hold them."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from meterseg.block import MeterBlock, count_in, offsets_of, owners
from meterseg.cleaning.calendar import is_rest_day
from meterseg.config import Settings
from meterseg.features.days import DayMatrix
from meterseg.features.verdict import LABELLED
from meterseg.patterns.typical_days import UNUSUAL, label_days

_DAY_STATUSES = pa.array([LABELLED, "unusual", "incomplete"])


@dataclass(frozen=True)
class Patterns:
    """Usable meter m owns patterns `offsets[m]:offsets[m+1]`, the heaviest first."""

    block: MeterBlock
    usable: np.ndarray
    days: DayMatrix
    labels: np.ndarray  # for each of `days`, counted within its meter
    offsets: np.ndarray
    kw: np.ndarray  # (patterns, slots): the mean of each one's days, so energy is kept
    day_counts: np.ndarray
    rest_day_counts: np.ndarray

    @classmethod
    def of(
        cls, block: MeterBlock, usable: np.ndarray, days: DayMatrix, settings: Settings
    ) -> Patterns:
        """`days` are the valid days of the block's `usable` meters."""
        labels, counts = np.empty(len(days.days), np.int32), np.zeros(len(days), np.int64)
        for meter, (start, end) in enumerate(pairwise(days.offsets.tolist())):
            labels[start:end] = own = label_days(days.kw[start:end], settings.clustering)
            counts[meter] = own.max() + 1
        offsets = offsets_of(counts)
        rows = np.flatnonzero(labels != UNUSUAL)
        pattern = offsets[days.meter[rows]] + labels[rows]
        rows, sizes = rows[pattern.argsort(kind="stable")], np.bincount(pattern)
        members = DayMatrix(offsets_of(sizes), days.days[rows], days.kw[rows])
        rest_days = count_in(members.offsets, is_rest_day(members.days, settings.calendar))
        kw = members.means(members.kw)
        return cls(block, usable, days, labels, offsets, kw, sizes, rest_days)

    @property
    def ids(self) -> pa.Array:
        return self.block.ids.filter(self.usable)

    def tables(self, status: np.ndarray) -> dict[str, pa.Table]:
        meter = owners(self.offsets)
        keys = pa.table(
            {
                "meter_id": self.ids.take(meter),
                "pattern": (np.arange(len(meter)) - self.offsets[meter]).astype(np.int32),
            }
        )
        return {
            "customers": self._customers(status),
            "patterns": self._patterns(keys),
            "pattern_profiles": self._profiles(keys),
            "pattern_gaps": self._gaps(keys, meter),
            "pattern_days": self._dates(),
        }

    def _customers(self, status: np.ndarray) -> pa.Table:
        own = pa.array(self.usable.cumsum() - 1, mask=~self.usable)
        unusual_days = count_in(self.days.offsets, self.labels == UNUSUAL)
        return pa.table(
            {
                "meter_id": self.block.ids,
                "status": pa.array(status, pa.string()),
                "patterns": pa.array(np.diff(self.offsets)).take(own),
                "unusual_days": pa.array(unusual_days).take(own),
            }
        )

    def _patterns(self, keys: pa.Table) -> pa.Table:
        return _beside(
            keys,
            days=self.day_counts,
            rest_days=self.rest_day_counts,
            mean_kw=self.kw.mean(axis=1),
            peak_kw=self.kw.max(axis=1),
            peak_hour=self.days.slot_hours[self.kw.argmax(axis=1)],
        )

    def _profiles(self, keys: pa.Table) -> pa.Table:
        return _beside(
            keys.take(np.arange(len(keys)).repeat(self.days.slots)),
            hour=np.tile(self.days.slot_hours, len(keys)),
            kw=self.kw.ravel().astype(np.float32),
        )

    def _gaps(self, keys: pa.Table, meter: np.ndarray) -> pa.Table:
        """Each pattern less each lighter one of the same meter."""
        pairs = offsets_of(self.offsets[meter + 1] - np.arange(len(meter)) - 1)
        heavier = owners(pairs)
        lighter = heavier + 1 + np.arange(len(heavier)) - pairs[heavier]
        gap_kw = self.kw[heavier] - self.kw[lighter]
        return _beside(
            keys.take(heavier),
            lighter_pattern=keys["pattern"].take(lighter),
            mean_gap_kw=gap_kw.mean(axis=1),
            largest_gap_kw=gap_kw.max(axis=1),
            largest_gap_hour=self.days.slot_hours[gap_kw.argmax(axis=1)],
        )

    def _dates(self) -> pa.Table:
        meter = owners(self.block.day_offsets)
        rows = np.flatnonzero(self.usable[meter])
        valid = self.block.valid[rows]
        labels, mean_kw = np.full(len(rows), UNUSUAL, np.int32), np.zeros(len(rows), np.float32)
        labels[valid], mean_kw[valid] = self.labels, self.days.kw.mean(axis=1)
        return pa.table(
            {
                "meter_id": self.block.ids.take(meter[rows]),
                "date": pa.array(self.block.days[rows].astype(np.int32), pa.date32()),
                "pattern": pa.array(labels, mask=labels == UNUSUAL),
                "status": _DAY_STATUSES.take(np.where(valid, labels == UNUSUAL, 2)),
                "mean_kw": pa.array(mean_kw, mask=~valid),
            }
        )


def _beside(keys: pa.Table, **columns: np.ndarray) -> pa.Table:
    return pa.table({**{name: keys[name] for name in keys.column_names}, **columns})
