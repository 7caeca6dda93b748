"""The files behind `--meters` and `--weather`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from meterseg.block import DAY_SECONDS
from meterseg.errors import DataError
from meterseg.readers.columns import encode_ids, find_column, local_seconds
from meterseg.readers.files import DataFile, list_files
from meterseg.readers.parquet import is_parquet
from meterseg.storage import Location

_MAX_WEATHER_GAP_HOURS = 6


@dataclass(frozen=True)
class MeterFile:
    """Attributes per meter. Tasks read it, so that the driver never holds a row per meter."""

    files: list[DataFile]

    @classmethod
    def at(cls, where: Location) -> "MeterFile":
        meters = cls(list_files(where))
        next(meters.read(), None)  # shows a mistake before Spark starts
        return meters

    def read(self) -> Iterator[pa.Table]:
        """`meter_id`, then every attribute as text."""
        for file in self.files:
            for table in _tables(file, ["meter_id"], optional=["station", "area_m2"]):
                table = table.filter(table["meter_id"].is_valid())
                yield pa.table({name: _text(table[name], name) for name in table.column_names})


@dataclass(frozen=True)
class Weather:
    stations: pd.Index
    days: np.ndarray  # sorted local dates, counted from 1970-01-01
    temperature_c: np.ndarray  # (stations, days, 24); NaN in long gaps

    @classmethod
    def read(cls, where: Location, zone: str | None) -> "Weather":
        frames = [
            _weather_frame(table.drop_null(), zone, str(file))
            for file in list_files(where)
            for table in _tables(file, ["station", "ts", "temperature_c"], only=True)
        ]
        if not sum(map(len, frames)):
            raise DataError(f"{where} holds no temperatures.")
        hourly = pd.concat(frames).groupby(["hour", "station"])["temperature_c"].mean().unstack()
        days = np.unique(hourly.index // 24)
        hours = (days[:, None] * 24 + np.arange(24)).ravel()
        series = [_bridged(hourly[station].dropna(), hours) for station in hourly]
        return cls(hourly.columns, days, np.float32(series).reshape(-1, len(days), 24))

    def station_of(self, names: pa.ChunkedArray | None, meters: int) -> np.ndarray:
        """Each meter's row in `temperature_c`, or -1. A lone station serves meters that name none."""
        unnamed = 0 if len(self.stations) == 1 else -1
        if names is None:
            return np.full(meters, unnamed)
        named = self.stations.get_indexer(names.to_numpy())
        return np.where(names.is_valid().to_numpy(), named, unnamed)

    def on(self, stations: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Hourly temperatures (n, 24) for n pairs of station and day; NaN where there are none."""
        position = np.searchsorted(self.days, days).clip(max=len(self.days) - 1)
        known = (self.days[position] == days) & (stations >= 0)
        return np.where(known[:, None], self.temperature_c[stations, position], np.float32(np.nan))


def _weather_frame(table: pa.Table, zone: str | None, origin: str) -> pd.DataFrame:
    try:
        celsius = table["temperature_c"].cast(pa.float64()).to_numpy()
    except pa.ArrowException as error:
        raise DataError(f"The temperatures in {origin} must be numbers. {error}") from None
    hours = local_seconds(table["ts"], zone, origin)[0] // (DAY_SECONDS // 24)
    frame = pd.DataFrame(
        {"station": _text(table["station"], "station"), "hour": hours, "temperature_c": celsius}
    )
    possible = frame[frame["temperature_c"].between(-90, 60)]  # the rest are placeholders
    if (celsius > 60).sum() > len(frame) / 20:
        raise DataError(f"The temperatures in {origin} reach {celsius.max():g}. Give them in °C.")
    return possible


def _bridged(known: pd.Series, hours: np.ndarray) -> np.ndarray:
    """Straight lines across short gaps."""
    after = np.searchsorted(known.index, hours).clip(max=len(known) - 1)
    before = (np.searchsorted(known.index, hours, "right") - 1).clip(min=0)
    gap = np.abs(known.index[after] - hours) + np.abs(hours - known.index[before])
    return np.where(gap <= _MAX_WEATHER_GAP_HOURS + 1, np.interp(hours, known.index, known), np.nan)


def _text(column: pa.ChunkedArray, name: str) -> pa.Array:
    if name in ("meter_id", "station") and not column.null_count:
        ids, codes = encode_ids(column)
        return ids.take(codes)
    return column.cast(pa.string()).combine_chunks()


def _tables(
    file: DataFile, required: list[str], optional: list[str] | None = None, only: bool = False
) -> Iterator[pa.Table]:
    try:
        for batch in _batches(file):
            names = batch.schema.names
            found = {find_column(names, name): name for name in required + (optional or [])}
            if absent := [name for name in required if not find_column(names, name)]:
                raise DataError(
                    f"{file} has no column '{absent[0]}'. Its columns are: {', '.join(names[:20])}."
                )
            table = pa.table(batch).rename_columns([found.get(name, name) for name in names])
            yield table.select(required) if only else table
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"{file} can't be read: {error}") from None


def _batches(file: DataFile) -> Iterator[pa.RecordBatch]:
    if is_parquet(file):
        yield from pq.ParquetFile(file.location.open()).iter_batches()
        return
    names = arrow_csv.open_csv(file.location.open()).schema.names
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), strings_can_be_null=True
    )
    yield from arrow_csv.open_csv(file.location.open(), convert_options=as_text)
