"""The per-household NMF on a caller's own DataFrames."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import pandas_udf
from pyspark.sql.pandas.types import from_arrow_schema

from meterseg.block import offsets_of
from meterseg.config import Settings, load_settings
from meterseg.features.batch import Batch
from meterseg.features.days import DayMatrix, to_lists, valid_days
from meterseg.features.nmf import factorise
from meterseg.output import Output
from meterseg.spark.delivery import Delivery, as_rows
from meterseg.spark.meters import over_meters
from meterseg.spark.sources import Source

_MATRIX = pa.list_(pa.list_(pa.float32()))
_FACTORS = pa.schema({"daily_kw": _MATRIX, "profiles": _MATRIX})
_METERS = pa.schema([("meter_id", pa.string()), ("dates", pa.list_(pa.date32())), *_FACTORS])


def nmf_udf(rank: int = 5) -> Any:
    """A pandas UDF from a home's days x slots matrix to the struct `daily_kw`, `profiles`.

    A day has 24, 48 or 96 values, none of them negative. A null or empty matrix gives nulls.
    """
    load_settings({"features.nmf_rank": rank})

    def factors(matrices: pd.Series) -> pd.DataFrame:
        widths = matrices.map(
            lambda matrix: 0 if matrix is None or not len(matrix) else len(matrix[0])
        )
        parts = [
            _factors(_stacked(alike), rank).to_pandas().set_axis(alike.index)
            for width, alike in matrices.groupby(widths)
            if width
        ]
        found = pd.concat([_FACTORS.empty_table().to_pandas(), *parts]).reindex(matrices.index)
        return found.where(found.notna(), None)

    return pandas_udf(factors, from_arrow_schema(_FACTORS))  # type: ignore[call-overload]


def nmf_of_readings(spark: SparkSession, source: Source, settings: Settings) -> DataFrame:
    work = partial(_factorise_batch, settings=settings)
    cells = over_meters(spark, source, [], None, settings, work, Delivery(None))
    return as_rows(cells.where(cells.kind == "nmf"), _METERS)


def _factorise_batch(batch: Batch, settings: Settings) -> Iterator[Output]:
    days = valid_days(batch.block, batch.block.import_kwh, settings.features.slot_minutes)
    has_days = days.day_counts > 0
    days = days.of_meters(has_days)
    factors = _factors(days, settings.features.nmf_rank)
    dates = pa.ListArray.from_arrays(days.offsets, days.days.astype("datetime64[D]"))
    columns = [batch.block.ids.filter(has_days), dates, *factors.columns]
    yield Output(tables={"nmf": pa.table(columns, _METERS.names)})


def _factors(days: DayMatrix, rank: int) -> pa.Table:
    factors = factorise(days, rank)
    daily_kw = pa.ListArray.from_arrays(days.offsets, to_lists(factors.daily_kw))
    rows = to_lists(factors.profiles.reshape(-1, days.slots))
    profiles = pa.ListArray.from_arrays(np.arange(len(days) + 1) * rank, rows)
    return pa.table([daily_kw, profiles], _FACTORS.names).cast(_FACTORS)


def _stacked(matrices: pd.Series) -> DayMatrix:
    rows = np.concatenate(matrices.tolist())
    widths = {0 if row is None else len(row) for row in rows}
    if widths not in ({24}, {48}, {96}):
        raise ValueError(f"Expected days of 24, 48 or 96 values each, got {sorted(widths)}.")
    kw = np.concatenate(list(rows)).astype(np.float32).reshape(len(rows), -1)
    if not (np.isfinite(kw) & (kw >= 0)).all():
        raise ValueError("Expected values that are neither negative nor missing.")
    return DayMatrix(offsets_of(matrices.map(len).to_numpy()), np.zeros(len(kw), np.int64), kw)
