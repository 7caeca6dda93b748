"""Reduce a block of cleaned meters to what every later step needs, so none reads the input again."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from meterseg.cleaning.calendar import is_rest_day
from meterseg.cleaning.clean import Cleaned
from meterseg.config import Settings
from meterseg.features import nmf
from meterseg.features.days import Columns, DayMatrix, to_lists, valid_days
from meterseg.features.load import describe_export, describe_load
from meterseg.features.repair import repaired
from meterseg.features.temperature import describe_weather
from meterseg.features.verdict import LABELLED, verdicts
from meterseg.readers.cells import hash_ids
from meterseg.readers.side_files import Weather
from meterseg.segments.sets import FEATURE_SETS, Household
from meterseg.segments.space import replicate_columns, vector_columns
from meterseg.tally import Tally, counts, fixed


@dataclass(frozen=True)
class Summary:
    everyone: pa.Table  # the quality columns and `status`
    usable: pa.Table  # id, hash, the struct `features`, vectors, and the valid days
    tally: Tally


def summarise(
    cleaned: Cleaned, settings: Settings, weather: Weather | None, stations: np.ndarray | None
) -> Summary:
    block, sets = cleaned.block, settings.features.sets
    days = valid_days(block, block.import_kwh, settings.features.slot_minutes)
    status = verdicts(block, cleaned.quality, days, settings.cleaning.min_valid_days)
    usable = status == LABELLED
    days = repaired(days.of_meters(usable), settings.cleaning)
    factors = nmf.factorise(days, settings.features.nmf_rank)
    homes = Household(days, is_rest_day(days.days, settings.calendar), factors)

    features = describe_load(days, settings.calendar) | nmf.describe(days, factors)
    features |= _export(cleaned, usable, settings.features.slot_minutes)
    tally = {**cleaned.tally, "status": counts(status), "fleet_load": _fleet_load(days)}
    if weather is not None and stations is not None:
        features |= describe_weather(days, weather.on(stations[usable][days.meter], days.days))
        tally["without_weather"] = int(np.isnan(features["coldest_days_peak_hour"]).sum())

    ids = block.ids.filter(usable)
    columns = {
        "meter_id": ids,
        "hash": hash_ids(ids),
        "features": pa.StructArray.from_arrays(list(map(_column, features.values())), features),
        **days.to_arrow(),
    }
    for name, whole, rest in zip(sets, vector_columns(sets), replicate_columns(sets), strict=True):
        vectors = FEATURE_SETS[name].vectors(homes).astype(np.float32, copy=False)
        columns[whole], columns[rest] = to_lists(vectors[:, 0]), to_lists(vectors[:, 1:])
    everyone = cleaned.quality.append_column("status", pa.array(status, pa.string()))
    return Summary(everyone, pa.table(columns), tally)


def _export(cleaned: Cleaned, usable: np.ndarray, slot_minutes: int) -> Columns:
    """Most meters never export, so only the days of those that do are put on the grid."""
    block = cleaned.block
    exports = usable & (cleaned.quality["export_kwh"].to_numpy() > 0)
    wanted = replace(block, valid=block.valid & np.repeat(exports, np.diff(block.day_offsets)))
    columns = describe_export(valid_days(wanted, block.export_kwh, slot_minutes))
    columns["export_kwh_per_day"][~exports] = 0
    return {name: values[usable] for name, values in columns.items()}


def _fleet_load(days: DayMatrix) -> Tally:
    """For each date: the summed kW in each slot, followed by the number of meters."""
    dates, date_of = np.unique(days.days, return_inverse=True)
    sums = np.zeros((len(dates), days.slots), np.int64)
    if len(dates):
        order = np.argsort(date_of, kind="stable")
        sums = np.add.reduceat(
            fixed(days.kw[order]), np.searchsorted(date_of[order], range(len(dates)))
        )
    return dict(zip(dates.tolist(), np.column_stack([sums, np.bincount(date_of)]), strict=True))


def _column(values: np.ndarray) -> pa.Array:
    if values.dtype.kind == "U":
        return pa.array(values, pa.string())
    return pa.array(values.astype(np.float32), from_pandas=True)
