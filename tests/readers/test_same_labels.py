"""The Swiss homes get the same labels in every layout. It takes minutes, so it needs --all."""

import json

import numpy as np
import pandas as pd
import pytest

from public_data import public
from readers.rewriting import WRITERS, nem12

ZONE = "Europe/Zurich"
LAYOUTS = WRITERS | {"nem12": nem12}

pytestmark = pytest.mark.skipif("not config.getoption('--all')", reason="needs --all")


@pytest.fixture(scope="module")
def homes():
    frame = pd.read_parquet(public("swiss_homes/readings.parquet")).sort_values(["meter_id", "ts"])
    # As a meter would report them, without float32's trailing digits.
    kwh = frame.kwh.astype(float).round(6)
    return frame.assign(ts=frame.ts.dt.tz_localize(ZONE), kwh=kwh).reset_index(drop=True)


@pytest.fixture(scope="module")
def found():
    return {}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_swiss_homes_get_the_same_labels(command, spark, homes, found, tmp_path, layout):
    def labels(readings, out, settings):
        options = [
            word for pair in settings.items() for word in ("--set", "input.{}={}".format(*pair))
        ]
        printed = command("segment", readings, out, "--timezone", ZONE, *options)
        assert printed.status == 0, printed.err
        run = out / json.loads((out / "latest.json").read_text())["run"]
        return (
            pd.read_parquet(run / "labels")
            .set_index("meter_id")
            .sort_index()[["segment", "status"]]
        )

    if not found:
        found["plain"] = labels(public("swiss_homes/readings.parquet"), tmp_path / "plain", {})
    (tmp_path / "in").mkdir()
    settings = LAYOUTS[layout](homes, tmp_path / "in", np.random.default_rng(0))
    assert found["plain"].segment.nunique() > 1
    pd.testing.assert_frame_equal(
        labels(tmp_path / "in", tmp_path / "out", settings), found["plain"]
    )
