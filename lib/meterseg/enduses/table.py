"""End uses as rows: one per meter and interval, and one per meter."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from meterseg.block import DAY_SECONDS, MISSING, SKIPPED_HOUR, MeterBlock, owners
from meterseg.enduses.decompose import EndUses

_PIECE_ROWS = 1 << 20


def interval_rows(block: MeterBlock, end_uses: EndUses) -> Iterator[pa.Table]:
    """Measured intervals only, so that totals agree with the meter's."""
    present = np.flatnonzero(block.flags & (MISSING | SKIPPED_HOUR) == 0)
    day_of, meter_of_day = owners(block.value_offsets), owners(block.day_offsets)
    step_seconds = DAY_SECONDS // np.diff(block.value_offsets)
    origin_seconds = block.days * DAY_SECONDS - block.value_offsets[:-1] * step_seconds
    ids = block.ids.cast(pa.string())
    for first in range(0, max(len(present), 1), _PIECE_ROWS):
        rows = present[first : first + _PIECE_ROWS]
        day = day_of[rows]
        seconds = origin_seconds[day] + rows * step_seconds[day]
        yield pa.table(
            {
                "meter_id": ids.take(meter_of_day[day]),
                "ts": pa.array(seconds * 1_000_000, pa.timestamp("us")),
                **{use: kwh[rows] for use, kwh in end_uses.kwh.items()},
            }
        )


def summary_rows(block: MeterBlock, end_uses: EndUses) -> pa.Table:
    columns = {name: pa.array(v, from_pandas=True) for name, v in end_uses.summary.items()}
    return pa.table({"meter_id": block.ids.cast(pa.string()), **columns})
