"""Text files as people save them."""

import gzip

import pandas as pd
import pytest

from meterseg.errors import DataError
from meterseg.readers import lines
from readers.reading import assert_same, plain, read, saved

FRAME = plain()
TEXT = FRAME.to_csv(index=False)
HEADER, *ROWS = TEXT.splitlines()


def under(header, rows=ROWS):
    return "\n".join([header, *rows]) + "\n"


SAVED = {
    "semicolons": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "spaces": FRAME.to_csv(index=False, sep=" "),
    "all quoted": FRAME.to_csv(index=False, quoting=1).replace(",", ", "),
    "declared separator": "sep=|\n" + TEXT.replace(",", "|"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.strip(),
    "titles": "Meter report\n\nFrom,2024-01-13\nTo,2024-01-14\nDate range,last week,all\n" + TEXT,
    "blank rows": "\n\n" + TEXT.replace("\n", "\n\n,,\n  \n"),
    "padded header": under(" Meter_ID , TS ,KWH "),
    "header in words": under("Meter Id,Start Time,Energy (K Wh)"),
    "units row": under("meter,time,value\n,,kWh"),
    "units in cells": under("meter,time,value", [f"{row} kWh" for row in ROWS]),
    "separator ends the rows": under(HEADER, [f"{row}," for row in ROWS]),
    "separator ends some rows": under(HEADER, [row + "," * (n % 3) for n, row in enumerate(ROWS)]),
    "separator ends the header": under(HEADER + ","),
    "total and comment": TEXT + "Total,,99.5\n# the end\n",
    "header repeated": under(HEADER, [*ROWS[:10], HEADER, *ROWS[10:]]),
    "guarded ids": TEXT.replace("\n007", '\n="007"').replace("\n008", "\n 008\xa0"),
    "row numbers": FRAME.to_csv(),
    "lines in a cell": FRAME.assign(note=["one\n\ntwo, three", ""] * 48).to_csv(index=False),
    "stray quotes": under(
        HEADER + ",note", [row + ("," if n % 9 else ',"5 inch') for n, row in enumerate(ROWS)]
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_any_way_of_saving_gives_the_same_readings(tmp_path, way):
    result = read(saved(tmp_path, SAVED[way]))
    assert_same(result, FRAME)
    assert result.unreadable == []


@pytest.mark.parametrize(
    ("encoding", "header", "meter"),
    [
        ("utf-8-sig", HEADER, "Zürich"),
        ("utf-8", HEADER, "Bern\u2013Ost"),
        ("utf-16", "Zählpunkt,Zeit,kWh", "Zürich"),
        ("utf-16-be", HEADER, "A"),
        ("cp1252", "Zählpunkt,Zeit,Größe kWh", "Zürich"),
        ("gbk", "电表编号,时间,用电量(kWh)", "甲一"),
    ],
)
def test_encodings(tmp_path, encoding, header, meter):
    path = saved(tmp_path, under(header).replace("\n008,", f"\n{meter},"), encoding=encoding)
    assert_same(read(path, split_bytes=500), FRAME.replace("008", meter))


def test_an_id_in_another_encoding_is_never_merged_with_others(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_HEAD_BYTES", 512)
    path = saved(tmp_path, TEXT.replace("\n008,", "\nKöln,"), encoding="cp1252")
    with pytest.raises(DataError, match=r"input\.encoding"):
        read(path)
    assert_same(read(path, encoding="cp1252"), FRAME.replace("008", "Köln"))


@pytest.mark.parametrize(
    "pattern",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H.%M",
        "%Y/%m/%d %H:%M:%S.000",
        "%d-%b-%y %H:%M",
        "%a, %d %B %Y %H:%M:%S +0100",
        "%Y%m%d%H%M",
        "%Y%m%dT%H%M%S",
        "%d%b%Y:%H:%M:%S",
        "%Y年%m月%d日 %H:%M",
        "%Y-%m-%d %H:%M CET",
    ],
)
def test_spellings_of_stamps(tmp_path, pattern):
    text = FRAME.to_csv(index=False, date_format=pattern)
    assert_same(read(saved(tmp_path, text)), FRAME)


@pytest.mark.parametrize(("unit", "origin"), [("s", "1970"), ("ms", "1970"), ("D", "1899-12-30")])
def test_stamps_as_numbers(tmp_path, unit, origin):
    counted = (FRAME.ts - pd.Timestamp(origin)) / pd.Timedelta(1, unit)
    path = saved(tmp_path, FRAME.assign(ts=counted).to_csv(index=False))
    assert_same(read(path, timezone="UTC"), FRAME)


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        (",", ['"1,234.5"', "(0.25)", "0.25-", "\u22120.25", "+2.5e-1", "\uff12"]),
        (";", ["1.234,5", "(0,25)", "0,25-", "-,25", " 0,25 ", "2"]),
        (";", ["1\xa0234,5", "-0,25", "-0,25", "-0,25", "0,25", "2,"]),
    ],
)
def test_spellings_of_numbers(tmp_path, separator, cells):
    cells = [*cells, "Null", "-", "", "N/A"]
    rows = [f"a{separator}2024-01-13 {hour}:00{separator}{cell}" for hour, cell in enumerate(cells)]
    result = read(saved(tmp_path, under(HEADER.replace(",", separator), rows)))
    assert result.values == [1234.5, -0.25, -0.25, -0.25, 0.25, 2]
    assert result.unreadable == []


def test_files_of_one_folder_may_differ_in_every_way(tmp_path):
    frame = plain(6, 8, start="2024-03-08")
    parts = [part for _, part in frame.groupby(frame.ts.dt.day)]
    for day, part in enumerate(parts):
        name, columns = tmp_path / f"{day}.csv", list(part.columns[:: 1 if day % 2 else -1])
        style = {"sep": ";", "decimal": ","} if day % 3 == 0 else {}
        part[columns].to_csv(name, index=False, date_format="%d/%m/%Y %H:%M", **style)
    parts[2].to_parquet(tmp_path / "2.csv")
    saved(tmp_path, HEADER, "no rows.csv")
    assert_same(read(tmp_path), frame)


BAD_ROWS = {
    4: ("007,yesterday,1", "the time is missing or can't be read"),
    9: (",2024-01-13 00:00:00,1", "no meter id"),
    40: ("007,2024-02-30 00:00:00,1", "the time is missing or can't be read"),
    41: ("007,2024-01-13 00:00:00,0,5", "the row doesn't match the header"),
    70: ("007,2024-01-13 00:00:00,#REF!", "a value is not a number"),
    90: ("8.71E+17,2024-01-13 00:00:00,1", "a spreadsheet has rounded the meter id"),
    105: ("007,2024-01-1", "the row doesn't match the header"),
}


@pytest.mark.parametrize(("name", "split_bytes"), [("a.csv", None), ("a.csv", 199), ("a.gz", 199)])
def test_unreadable_rows_are_kept_with_file_line_and_reason(
    tmp_path, monkeypatch, name, split_bytes
):
    monkeypatch.setattr(lines.Lines.pieces, "__defaults__", (150,))
    rows = ["A title", HEADER, "", *ROWS]
    for line, (text, _) in BAD_ROWS.items():
        rows.insert(line - 1, text)
    content = "\r\n".join(rows).encode()
    path = tmp_path / name
    path.write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    result = read(path, split_bytes, max_unreadable_share=0.1)
    assert_same(result, FRAME)
    assert sorted(result.unreadable, key=lambda row: row["line"]) == [
        {"file": str(path), "line": line, "reason": reason, "text": text}
        for line, (text, reason) in BAD_ROWS.items()
    ]
    assert result.warnings[0].startswith("7 of 10")
    with pytest.raises(
        DataError, match=r"7 of .* line \d+ of .*input\.max_unreadable_share"
    ) as stop:
        read(path, split_bytes)
    assert "007" not in str(stop.value)


def test_a_flood_of_unreadable_rows_is_counted_but_empty_ones_are_not(tmp_path):
    path = saved(tmp_path, TEXT + ",,\n" * 11_000 + "007,soon,1\n" * 12_000)
    result = read(path, max_unreadable_share=1)
    assert (result.tally["unreadable_rows"], len(result.unreadable)) == (12_000, 10_000)


@pytest.mark.parametrize(
    "text",
    ["\n".join(ROWS), FRAME.pivot(index="meter_id", columns="ts", values="kwh").to_csv()],
    ids=["none", "dates"],
)
def test_a_file_without_a_header_says_so(tmp_path, text):
    with pytest.raises(DataError, match="No header row"):
        read(saved(tmp_path, text))


def test_a_cut_off_archive_is_named(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT.encode())[:-40])
    with pytest.raises(DataError, match=r"a\.csv\.gz is corrupt"):
        read(tmp_path)
