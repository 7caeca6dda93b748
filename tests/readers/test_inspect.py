import json

import pandas as pd
import pytest

from meterseg.pipelines import inspect
from public_data import FOLDER, public
from readers.reading import plain, saved

EXPECTED = FOLDER / "exports" / "expected.json"
SAMPLES = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else {}
ZONES = {
    "green_button_xml": "America/Los_Angeles",
    "fluvius": "Europe/Brussels",
    "eredes_xlsx": "Europe/Lisbon",
}
PRESETS = {
    "ausgrid_wide": "ausgrid-solar-home",
    "engie_nl": "engie-nl",
    "italy_96_wide": "e-distribuzione",
    "replica_lcl_hhblock": "low-carbon-london",
    "replica_uci_ld2011": "uci-load-diagrams",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_public_exports_give_their_expected_totals(command, name):
    folder, expected = name.split("/")[0], SAMPLES[name]
    zone = ["--timezone", ZONES[folder]] if folder in ZONES else []
    preset = ["--set", f"input.preset={PRESETS[folder]}"] if folder in PRESETS else []
    printed = command("inspect", public(f"exports/{name}"), "--json", *zone, *preset)

    def wall_clock(text):
        stamp = pd.Timestamp(text)
        local = stamp.tz_convert(ZONES[folder]) if stamp.tz and zone else stamp
        return local.tz_localize(None).isoformat()

    assert json.loads(printed.out) == {
        **{key: expected[key] for key in ("meters", "readings", "interval_minutes")},
        "import_kwh": pytest.approx(expected["total_import_kwh"], rel=1e-6),
        "export_kwh": pytest.approx(expected.get("total_export_kwh", 0), rel=1e-6),
        "first_start": wall_clock(expected["first_interval_start"]),
        "last_start": wall_clock(expected["last_interval_start"]),
    }


def test_the_public_steel_plant_is_read_with_its_preset(command):
    path = public("steel_plant/readings.parquet")
    totals = json.loads(command("inspect", path, "--json", "--set", "input.preset=uci-steel").out)
    assert totals["readings"] == 365 * 96
    assert (totals["first_start"], totals["last_start"]) == (
        "2018-01-01T00:00:00",
        "2018-12-31T23:45:00",
    )


@pytest.fixture
def export(tmp_path):
    rows = plain().set_axis(["MPAN", "Period end", "Mean kW"], axis=1)
    return saved(tmp_path, rows.to_csv(index=False, sep=";", decimal=",") + "007;soon;1\n")


def test_it_says_how_the_input_is_understood_without_spark(command, export, monkeypatch):
    monkeypatch.delattr(inspect.Job, "spark")
    printed = command("inspect", export)
    facts = [" ".join(line.split()) for line in printed.out.splitlines()]
    for fact in ("Meter id MPAN", "Stamps mark the interval's end", "Unit kW", "Unreadable rows 1"):
        assert fact in facts


def test_a_large_input_gives_the_same_totals_on_spark(command, export, monkeypatch, spark):
    in_process = command("inspect", export, "--json")
    monkeypatch.setattr(inspect, "_IN_PROCESS_READINGS", 0)
    monkeypatch.delattr(inspect, "tally_in_process")
    on_spark = command("inspect", export, "--json")
    assert json.loads(on_spark.out) == json.loads(in_process.out)
    assert json.loads(on_spark.out)["readings"] == 96


def test_a_run_keeps_its_unreadable_rows_and_cleaned_readings(command, tmp_path, spark):
    frame = plain(30, 8).drop(5)
    path = saved(tmp_path, frame.to_csv(index=False) + "007,soon,1\n")
    options = ["--set", "cleaning.write_readings=true", "--set", "job.split_megabytes=0.05"]
    printed = command("segment", path, tmp_path / "out", "--k", 2, *options)
    assert printed.status == 0, printed.err
    (run,) = (tmp_path / "out" / "runs").iterdir()
    unreadable = pd.read_parquet(run / "unreadable_rows")
    assert unreadable[["line", "text"]].to_numpy().tolist() == [[len(frame) + 2, "007,soon,1"]]
    readings = pd.read_parquet(run / "readings")
    assert (len(readings), readings.interpolated.sum()) == (len(frame) + 1, 1)
    assert readings.import_kwh[~readings.missing].sum() == pytest.approx(frame.kwh.sum())
