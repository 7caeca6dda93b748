"""Input past a limit is refused by a process that may use little memory."""

import gzip
import json
import subprocess
import sys
import zipfile

import openpyxl

HEAD = b"meter_id,ts,kwh\n" + b"a,2024-01-13 00:00,1\n" * 5_000
SPARE_MEGABYTES = 700

PROGRAM = f"""
import json, pathlib, resource, sys
import psutil
from meterseg.config.input import InputSettings
from meterseg.errors import DataError
from meterseg.readers.plan import plan_input
from meterseg.storage import Location

cap = psutil.Process().memory_info().data + ({SPARE_MEGABYTES} << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
messages = {{}}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        for splits in plan_input(Location.of(path), InputSettings(timezone="UTC")).tasks(1):
            for split in splits:
                for readings in split.read():
                    pass
    except DataError as error:
        messages[path.name] = str(error)
print(json.dumps(messages))
"""


def test_each_limit_is_refused_under_a_memory_cap(tmp_path):
    for name, start in [("first line.csv", b""), ("later line.csv", HEAD)]:
        with (tmp_path / name).open("wb") as file:
            file.write(start + b"x" * (1 << 17))
            file.truncate(1 << 33)  # sparse
    (tmp_path / "columns.csv").write_text("ts," + ",".join(map(str, range(20_001))) + "\n")
    (tmp_path / "ragged.csv").write_bytes(HEAD + b"x\n" * 200_000)
    (tmp_path / "bomb.csv.gz").write_bytes(
        gzip.compress(HEAD) + gzip.compress(b"\n" * (1 << 22)) * 200
    )
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    (tmp_path / "entities.xml").write_text(f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e9;</a>')
    (tmp_path / "deep.xml").write_text("<a>" * 100_000)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far cell.xlsx")
    with zipfile.ZipFile(
        tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("xl/workbook.xml", b" " * (65 << 20))

    ran = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    messages = json.loads(ran.stdout)
    for name, excess in {
        "first line.csv": "a line of over 1,048,576 bytes",
        "later line.csv": "a line of over 1,048,576 bytes",
        "columns.csv": "over 20,000 columns",
        "ragged.csv": "rows that don't match its header",
        "bomb.csv.gz": "an unpacked size",
        "entities.xml": "XML entities",
        "deep.xml": "nested too deep",
        "far cell.xlsx": "over 20,000,000 cells",
        "bomb.xlsx": "an unpacked size",
    }.items():
        assert excess in messages[name], name
