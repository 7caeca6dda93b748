"""Parquet, workbooks and Spark's own rows."""

import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from meterseg.config.input import InputSettings
from meterseg.errors import DataError, SettingsError
from meterseg.readers.frames import frame_layout, read_frame
from meterseg.readers.plan import plan_input
from meterseg.readers.task import pack_all, read_splits
from meterseg.storage import Location
from readers.reading import assert_same, finish, plain, read, settings_of

FRAME = plain()
TABLE = pa.Table.from_pandas(FRAME)


def with_column(name, values, table=TABLE):
    return table.set_column(table.column_names.index(name), name, values)


@pytest.mark.parametrize(
    "table",
    [
        *(with_column("ts", TABLE["ts"].cast(pa.timestamp(unit))) for unit in ("s", "ms", "ns")),
        with_column("ts", TABLE["ts"].cast(pa.string())),
        pa.table(FRAME.assign(ts=FRAME.ts.dt.tz_localize("Asia/Tokyo"))),
        with_column("meter_id", TABLE["meter_id"].cast(pa.large_string())),
        with_column("meter_id", TABLE["meter_id"].dictionary_encode()),
        with_column("kwh", pa.array([Decimal(f"{kwh:.3f}") for kwh in FRAME.kwh])),
        with_column("kwh", TABLE["kwh"].cast(pa.string())),
        TABLE.append_column("tags", pa.array([["a"]] * len(TABLE))),
        TABLE.append_column("key", pa.array([b"\xff\xfe"] * len(TABLE))),
    ],
)
def test_parquet_of_any_types(tmp_path, table):
    pq.write_table(table, tmp_path / "part-0", row_group_size=20)
    assert_same(read(tmp_path, split_bytes=700), FRAME)


@pytest.mark.parametrize("kind", ["int64", "uint16", "float64"])
def test_numbers_as_ids(tmp_path, kind):
    FRAME.astype({"meter_id": kind}).to_parquet(tmp_path / "a.parquet")
    assert_same(read(tmp_path), FRAME.assign(meter_id=FRAME.meter_id.str[2:]))


def test_int96_stamps_are_instants(tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    with pytest.raises(SettingsError, match="--timezone"):
        read(tmp_path)
    assert_same(
        read(tmp_path, timezone="Europe/Zurich"), FRAME.assign(ts=FRAME.ts + pd.Timedelta("1h"))
    )


def test_rows_without_an_id_or_stamp_are_unreadable(tmp_path):
    frame = FRAME.copy()
    frame.loc[3, "meter_id"], frame.loc[70, "ts"] = None, None
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=25)
    result = read(tmp_path, split_bytes=900)
    assert_same(result, frame.dropna())
    assert [row["line"] for row in result.unreadable] == [4, 71]


def test_folders_count_as_columns(tmp_path):
    rows = FRAME.assign(date=FRAME.ts.dt.date, hour=FRAME.ts.dt.hour).drop(columns="ts")
    rows.to_parquet(tmp_path, partition_cols=["meter_id", "date"])
    assert_same(read(tmp_path), FRAME)


def test_end_stamps_whose_midnight_keeps_its_date(tmp_path):
    ends = FRAME.ts + pd.to_timedelta(np.where(FRAME.ts.dt.hour == 23, -23, 1), "h")
    FRAME.assign(ts=ends).to_parquet(tmp_path / "a.parquet")
    assert_same(read(tmp_path, stamps="end_same_date"), FRAME)


def test_a_corrupt_file_is_named(tmp_path):
    (tmp_path / "a.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(DataError, match=r"a\.parquet is corrupt"):
        read(tmp_path)


def test_a_large_file_is_shared_between_tasks(tmp_path):
    plain(20, 10).to_csv(tmp_path / "a.csv", index=False)
    tasks = pickle.loads(pickle.dumps(plan_input(Location.of(tmp_path), InputSettings()).tasks(4)))
    rows = [sum(part.tally["rows"] for part in read_splits(splits)) for splits in tasks]
    assert sum(rows) == 4_800
    assert rows == pytest.approx([1_200] * 4, rel=0.05)


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
@pytest.mark.parametrize("folders", ["date=%Y-%m-%d", "year=%Y/month=%-m/day=%-d", ""])
def test_a_period_skips_folders_and_row_groups_but_no_reading(tmp_path, zone, folders):
    frame = plain(1, 12, start="2024-01-25")
    instants = frame.assign(ts=frame.ts.dt.tz_localize(zone).dt.tz_convert("UTC"))
    for folder, part in instants.groupby(instants.ts.dt.strftime(folders or "all")):
        (tmp_path / folder).mkdir(parents=True)
        part.to_parquet(tmp_path / folder / "a.parquet", row_group_size=240 if folders else 12)
    period = {"timezone": zone, "start": date(2024, 1, 31), "end": date(2024, 2, 1)}
    result = read(tmp_path, **period)
    assert_same(result, frame[frame.ts.between("2024-01-31", "2024-02-01 23:00")])
    assert result.tally["rows"] <= 5 * 24
    assert len(plan_input(Location.of(tmp_path), InputSettings(**period)).files) <= 5


def test_a_dated_folder_may_hold_a_week(tmp_path):
    frame = plain(1, 21, start="2024-01-01")
    frame.assign(date=frame.ts.dt.to_period("W").dt.start_time.dt.date).to_parquet(
        tmp_path, partition_cols=["date"]
    )
    result = read(tmp_path, start=date(2024, 1, 12), end=date(2024, 1, 12))
    assert_same(result, frame[frame.ts.dt.day == 12])


def book(folder, **sheets):
    with pd.ExcelWriter(folder / "book.xlsx") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return folder


def test_sheets_with_one_header_are_read_together(tmp_path):
    rows = FRAME.assign(date=FRAME.ts.dt.date, time=FRAME.ts.dt.time).drop(columns="ts")
    rows = rows.astype({"kwh": object})
    rows.loc[3, "kwh"] = "-"
    assert_same(read(book(tmp_path, First=rows[:50], Second=rows[50:])), FRAME.drop(3))


def test_sheets_that_may_be_meters_or_other_tables_are_asked_about(tmp_path):
    book(tmp_path, **{meter: own[["ts", "kwh"]] for meter, own in FRAME.groupby("meter_id")})
    with pytest.raises(SettingsError, match=r"input\.id_from=sheet"):
        read(tmp_path)
    assert_same(read(tmp_path, id_from="sheet"), FRAME)
    book(tmp_path, Power=FRAME, Gas=FRAME.rename(columns={"kwh": "m3"}))
    with pytest.raises(SettingsError, match=r"Power, Gas.*input\.sheet"):
        read(tmp_path)
    assert_same(read(tmp_path, sheet="power"), FRAME)


def test_a_frame_is_read_by_the_same_rules():
    settings = settings_of()
    table = pa.concat_tables(
        pa.table(FRAME.assign(kwh=FRAME.kwh * scale, unit=unit, volts=230))
        for scale, unit in [(1e3, "Wh"), (5.0, "kVArh")]
    ).rename_columns(["MPAN", "Start", "Value", "Unit", "Volts"])
    layout = frame_layout(table, settings.input, "the table")
    chosen = table.select(layout.columns)
    assert "Volts" not in chosen.column_names
    parts = pack_all(read_frame(chosen.to_batches(50), settings.input, "the table", layout))
    assert_same(finish(list(parts), settings), FRAME)


def test_a_frame_with_a_sample_may_be_cumulative():
    settings = settings_of()
    table = pa.table(FRAME.assign(kwh=FRAME.groupby("meter_id").kwh.cumsum() - FRAME.kwh + 900))
    layout = frame_layout(table, settings.input, "the table")
    parts = pack_all(read_frame(table.to_batches(50), settings.input, "the table", layout))
    assert_same(finish(list(parts), settings), FRAME[FRAME.ts < FRAME.ts.max()])


def test_a_frame_without_ids_is_refused_before_it_is_read():
    with pytest.raises(SettingsError, match=r"input\.id_column"):
        frame_layout(TABLE.drop(["meter_id"]), InputSettings(), "the table")
