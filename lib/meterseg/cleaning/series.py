"""Unpack runs into each meter's readings in time order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.block import offsets_of, owners
from meterseg.compiled import kernel
from meterseg.errors import DataError
from meterseg.readers.clock import EARLIEST_SECONDS, LATEST_SECONDS
from meterseg.readers.readings import TAGS

METER_SHIFT = 33  # bits that hold any stamp's seconds
MAX_METER_READINGS = 20_000_000  # 38 years of minutes
_BLOCK_READINGS = 1_000_000


@dataclass(frozen=True)
class RawSeries:
    """Meter m owns readings `offsets[m]:offsets[m+1]`, repeats and all."""

    ids: pa.Array
    offsets: np.ndarray
    seconds: np.ndarray
    kwh: np.ndarray
    run: np.ndarray  # each reading's index into the tags
    tags: dict[str, np.ndarray]
    stray_stamps: np.ndarray  # per meter; these readings are left out

    def tag(self, name: str) -> np.ndarray:
        """Per reading."""
        return self.tags[name][self.run]

    def has(self, kinds: int) -> bool:
        return bool((self.tags["kind"] & kinds).any())

    def stamp_keys(self) -> np.ndarray:
        """Sorted, and equal for the repeats of one meter's stamp."""
        return owners(self.offsets) << METER_SHIFT | self.seconds

    def changed(
        self, keep: np.ndarray | None = None, kwh: np.ndarray | None = None, **new: np.ndarray
    ) -> "RawSeries":
        """With new `seconds`, values or tags for each reading, and in time order again."""
        seconds = new.pop("seconds", self.seconds)
        meter = owners(self.offsets)
        keys = meter << METER_SHIFT | seconds
        rows = np.arange(len(keys)) if keep is None else np.flatnonzero(keep)
        if (keys[1:] < keys[:-1]).any():
            rows = rows[np.argsort(keys[rows], kind="stable")]
        tags, run = self.tags, self.run[rows]
        if new:
            tags = {name: (new[name] if name in new else self.tag(name))[rows] for name in tags}
            tags = {name: tags[name].astype(TAGS[name].dtype) for name in tags}
            run = np.arange(len(rows), dtype=np.int32)
        return replace(
            self,
            offsets=offsets_of(np.bincount(meter[rows], minlength=len(self.ids))),
            seconds=seconds[rows],
            kwh=(self.kwh if kwh is None else kwh)[rows],
            run=run,
            tags=tags,
        )


def unpack(runs: pa.Table) -> Iterator[RawSeries]:
    """Blocks of whole meters, by id, small enough to stay in the processor's cache."""
    if not len(runs):
        return
    encoded = runs["meter_id"].dictionary_encode().combine_chunks()
    by_id = pc.sort_indices(encoded.dictionary).to_numpy()
    ids = encoded.dictionary.take(by_id)
    meter = np.argsort(by_id)[encoded.indices.to_numpy()]
    lengths = pc.list_value_length(runs["kwh"]).to_numpy()
    readings = np.bincount(meter, lengths, len(ids)).astype(np.int64)
    if readings.max(initial=0) > MAX_METER_READINGS:
        raise DataError(
            f"One meter has {readings.max():,} readings; the limit is {MAX_METER_READINGS:,}. "
            "Check that the id column tells meters apart."
        )
    order = np.lexsort((runs["start"].to_numpy(), meter))
    run_offsets = offsets_of(np.bincount(meter, minlength=len(ids)))
    block_of = offsets_of(readings)[:-1] // _BLOCK_READINGS
    edges = [*np.unique(block_of, return_index=True)[1], len(ids)]
    (lists,) = runs.select(["kwh"]).combine_chunks()["kwh"].chunks
    columns = {name: runs[name].to_numpy() for name in ("start", "step", *TAGS)}
    for first, last in pairwise(edges):
        owned = run_offsets[first : last + 1]
        rows = order[owned[0] : owned[-1]]
        offsets, seconds, kwh, run = _expand(
            owned - owned[0],
            columns["start"][rows],
            columns["step"][rows],
            lists.offsets.to_numpy()[rows],
            lengths[rows],
            lists.values.to_numpy(),
        )
        strays = readings[first:last] - np.diff(offsets)
        tags = {name: columns[name][rows] for name in TAGS}
        yield RawSeries(ids[first:last], offsets, seconds, kwh, run, tags, strays)


@kernel
def _expand(
    run_offsets: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    firsts: np.ndarray,
    lengths: np.ndarray,
    values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    offsets, size = np.zeros(len(run_offsets), np.int64), lengths.sum()
    seconds = np.empty(size, np.int64)
    kwh = np.empty(size, values.dtype)
    run_of = np.empty(size, np.int32)
    end = 0
    for meter in range(len(run_offsets) - 1):
        in_order, previous = True, 0
        for run in range(run_offsets[meter], run_offsets[meter + 1]):
            start, step, low, high = starts[run], steps[run], 0, lengths[run]
            while low < high and not EARLIEST_SECONDS <= start + low * step < LATEST_SECONDS:
                low += 1
            while low < high and not EARLIEST_SECONDS <= start + (high - 1) * step < LATEST_SECONDS:
                high -= 1
            if low == high:
                continue
            # Slices, so that the compiler knows the indices aren't negative and uses vectors.
            own = slice(end, end + high - low)
            source, own_seconds, own_kwh = values[firsts[run] + low :], seconds[own], kwh[own]
            for index in range(high - low):
                own_seconds[index], own_kwh[index] = start + (low + index) * step, source[index]
            run_of[own] = run
            in_order &= own_seconds[0] >= previous and step >= 0
            previous, end = own_seconds[-1], end + high - low
        if not in_order:
            own = slice(offsets[meter], end)
            _sort_by_time(seconds[own], kwh[own], run_of[own])
        offsets[meter + 1] = end
    return offsets, seconds[:end], kwh[:end], run_of[:end]


@kernel
def _sort_by_time(seconds: np.ndarray, kwh: np.ndarray, run_of: np.ndarray) -> None:
    order = np.argsort(seconds, kind="mergesort")
    old_seconds, old_kwh, old_run = seconds.copy(), kwh.copy(), run_of.copy()
    for new, old in enumerate(order):
        seconds[new], kwh[new], run_of[new] = old_seconds[old], old_kwh[old], old_run[old]
