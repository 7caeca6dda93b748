import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from labels import labels_of
from meterseg import api
from meterseg.pipelines import segment as pipeline
from meterseg.runs.parts import write_parts
from meterseg.simulation import Fleet
from meterseg.storage import Location


@pytest.fixture
def lake(spark, tmp_path):
    pq.write_table(Fleet(50, days=8, interval_minutes=60).readings(), tmp_path / "in.parquet")
    return tmp_path / "in.parquet"


@pytest.fixture
def crashed(lake, tmp_path, monkeypatch):
    """An OUT whose only run ended after the features were finished."""
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(pipeline, "fit_sample", None)
        api.segment(lake, tmp_path / "out", k=2)
    assert not (tmp_path / "out/latest.json").exists()
    return tmp_path / "out"


def test_a_rerun_takes_over_the_finished_features(lake, crashed, tmp_path):
    rerun = api.segment(lake, crashed, k=3)
    assert "reused_features_of" in rerun.manifest
    assert not (crashed / "_work").exists()
    fresh = api.segment(lake, tmp_path / "fresh", k=3)
    assert_frame_equal(labels_of(rerun), labels_of(fresh))
    assert rerun.manifest["counts"] == fresh.manifest["counts"]


def test_a_rerun_starts_afresh_if_settings_or_input_changed(lake, crashed, tmp_path):
    other = shutil.copytree(crashed, tmp_path / "other")
    changed = api.segment(lake, crashed, k=2, settings={"calendar.rest_days": "sun"})
    assert "reused_features_of" not in changed.manifest
    os.utime(lake)
    assert "reused_features_of" not in api.segment(lake, other, k=2).manifest


def test_only_our_own_abandoned_files_are_removed(lake, crashed):
    (abandoned,) = (crashed / "_work").iterdir()
    theirs = [crashed / name for name in ("notes.txt", "_work/mine/a.txt", "runs/mine/b.txt")]
    for file in theirs:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("theirs")
    for path in crashed.rglob("*"):
        os.utime(path, (0, 0))
    api.segment(lake, crashed, k=2)
    assert not abandoned.exists()
    assert all(file.read_text() == "theirs" for file in theirs)


def test_two_runs_at_once_both_end_whole(lake, tmp_path, monkeypatch):
    both_started, fit = Barrier(2, timeout=300), pipeline.fit_sample
    monkeypatch.setattr(
        pipeline, "fit_sample", lambda *given: (both_started.wait(), fit(*given))[1]
    )
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda k: api.segment(lake, tmp_path / "out", k=k), (2, 3)))
    assert [labels_of(run)["segment"].nunique() for run in runs] == [2, 3]
    assert [len(labels_of(run)) for run in runs] == [50, 50]
    assert api.open_run(tmp_path / "out").path in {run.path for run in runs}
    assert not (tmp_path / "out/_work").exists()


def test_a_task_that_is_run_twice_writes_its_rows_once(tmp_path):
    rows = pa.table({"n": [1, 2, 3]})

    def failing():
        yield "table", rows
        raise RuntimeError

    for _ in range(2):
        write_parts([("table", rows)], Location.of(tmp_path), 7, "parquet")
    with pytest.raises(RuntimeError):
        write_parts(failing(), Location.of(tmp_path), 7, "parquet")
    assert [path.name for path in Path(tmp_path, "table").iterdir()] == ["part-00007.parquet"]
    assert pq.read_table(tmp_path / "table") == rows
