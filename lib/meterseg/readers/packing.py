"""Pack readings into runs: a meter's values at evenly spaced times, with one stamp for them all."""

import numpy as np
import pyarrow as pa

from meterseg.compiled import kernel
from meterseg.readers.readings import REGISTER, TAGS, Readings, pick
from meterseg.readers.text_cells import distinct


def pack(readings: Readings) -> pa.Table:
    """One row per run: `meter_id`, `start` and `step` in seconds, the tags, and a list of `kwh`."""
    varying = [tag for tag in readings.tags.values() if isinstance(tag, np.ndarray)]
    signature = np.zeros(len(readings) if varying else 0, np.int64)
    for tag in varying:
        signature = signature * 0x5851F42D4C957F2D + tag
    series, count = readings.codes, len(readings.ids)
    if isinstance(channel := readings.tags.get("channel"), np.ndarray):
        # Channels that alternate row by row would otherwise end each other's runs.
        pairs, series = distinct(pa.array(series.astype(np.int64) << 32 | channel))
        count = len(pairs)
    # A register's reads are large and its steps small.
    precision = np.float64 if np.any(readings.tags.get("kind", 0) & REGISTER) else np.float32
    with np.errstate(over="ignore"):
        kwh, positions, first_rows, steps = _find_runs(
            _frozen(series, np.int32),
            _frozen(readings.seconds, np.int64),
            _frozen(readings.kwh, precision),
            signature,
            count,
        )
    order = np.argsort(positions, kind="stable")
    rows = first_rows[order]
    tags = {
        name: np.full(len(rows), pick(readings.tags.get(name, int(absent)), rows), absent.dtype)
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
    view: np.ndarray = np.ascontiguousarray(values, dtype).view()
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

    grouped = np.empty(rows, kwh.dtype)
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
