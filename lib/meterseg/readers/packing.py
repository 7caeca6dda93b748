"""Pack readings into runs: a meter's values at evenly spaced times, with one stamp for them all."""

import numpy as np
import pyarrow as pa

from meterseg.compiled import kernel
from meterseg.readers.clock import NO_OFFSET
from meterseg.readers.readings import Readings

TAGS = {"offset_minutes": np.int16(NO_OFFSET), "revision": np.int64(0)}
"""What else is constant along a run, with the value it has when the input doesn't say."""


def pack(readings: Readings) -> pa.Table:
    """One row per run: `meter_id`, `start` and `step` in seconds, the tags, and a list of `kwh`."""
    signature = np.zeros(len(readings) if readings.tags else 0, np.int64)
    for tag in readings.tags.values():
        signature = signature * 0x5851F42D4C957F2D + tag
    kwh, positions, first_rows, steps = _find_runs(
        _frozen(readings.codes, np.int32),
        _frozen(readings.seconds, np.int64),
        _frozen(readings.kwh, np.float32),
        signature,
        len(readings.ids),
    )
    order = np.argsort(positions, kind="stable")
    rows = first_rows[order]
    tags = {
        name: readings.tags[name][rows] if name in readings.tags else np.full(len(rows), absent)
        for name, absent in TAGS.items()
    }
    return pa.table(
        {
            "meter_id": readings.ids.take(readings.codes[rows]),
            "start": readings.seconds[rows],
            "step": steps[order],
            **tags,
            "kwh": pa.LargeListArray.from_arrays(np.append(positions[order], len(kwh)), kwh),
        }
    )


def _frozen(values: np.ndarray, dtype: type) -> np.ndarray:
    """Arrow's arrays are read-only. Making all so spares numba a compilation per combination."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


@kernel
def _find_runs(
    codes: np.ndarray, seconds: np.ndarray, kwh: np.ndarray, signature: np.ndarray, meters: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort by meter that notes where each run starts as it goes."""
    rows = len(codes)
    cursor = np.zeros(meters + 1, np.int64)
    row = 0
    while row < rows:
        end = row + 1
        while end < rows and codes[end] == codes[row]:
            end += 1
        cursor[codes[row] + 1] += end - row
        row = end
    for meter in range(meters):
        cursor[meter + 1] += cursor[meter]

    grouped = np.empty(rows, np.float32)
    positions = np.empty(rows, np.int64)
    first_rows = np.empty(rows, np.int64)
    steps = np.empty(rows, np.int64)
    open_run = np.zeros(meters, np.int64)  # one past the index of the meter's latest run
    last_second = np.zeros(meters, np.int64)
    tagged = len(signature) > 0
    runs = row = 0
    while row < rows:
        meter = codes[row]
        position, run, previous = cursor[meter], open_run[meter] - 1, last_second[meter]
        while row < rows and codes[row] == meter:
            step = seconds[row] - previous
            fits = run >= 0 and not (tagged and signature[row] != signature[first_rows[run]])
            if fits and step != steps[run]:
                fits = position == positions[run] + 1  # the second value sets the step
                if fits:
                    steps[run] = step
            if not fits:
                run, runs = runs, runs + 1
                positions[run], first_rows[run], steps[run] = position, row, 0
            grouped[position] = kwh[row]
            previous = seconds[row]
            position += 1
            row += 1
        cursor[meter], open_run[meter], last_second[meter] = position, run + 1, previous
    return grouped, positions[:runs], first_rows[:runs], steps[:runs]
