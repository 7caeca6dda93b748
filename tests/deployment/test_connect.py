import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from deployment.services_spark import OPTIONS, ROOT, connect_server, run
from labels import labels_of
from meterseg.api import open_run


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    with connect_server(tmp_path_factory.mktemp("connect")) as address:
        yield ["--remote", address]


def test_spark_connect_gives_the_labels_of_local_mode(remote, lake, local_labels, tmp_path):
    run(ROOT / "submit.sh", *remote, "segment", lake, tmp_path, *OPTIONS)
    assert_frame_equal(labels_of(tmp_path), local_labels, check_exact=True)


def test_a_connect_dataframe_is_segmented(remote, lake, local_labels, tmp_path):
    program = """if True:
        import sys
        from pyspark.sql import SparkSession
        from meterseg import api
        remote, lake, out = sys.argv[1:]
        frame = SparkSession.builder.remote(remote).getOrCreate().read.parquet(lake)
        run = api.segment(frame, out, k=4, settings={"clustering.sample_size": 100})
        print(run.spark("labels").count())
    """
    assert run(sys.executable, "-c", program, remote[1], lake, tmp_path).stdout == "300\n"
    assert_frame_equal(labels_of(tmp_path), local_labels, check_exact=True)


def test_the_driver_is_killed_at_each_of_its_writes(remote, lake, local_labels, tmp_path):
    """Through Connect, because a driver without a JVM starts quickly."""
    arguments = [*remote, "segment", lake, tmp_path, "--k", "4"]  # so the driver writes every table
    run(ROOT / "submit.sh", *arguments)
    first, labels = open_run(tmp_path).path, labels_of(tmp_path)
    script = Path(__file__).with_name("kill_driver.py")
    for write in range(1, 40):
        ran = subprocess.run([sys.executable, script, str(write), *arguments], capture_output=True)
        assert_frame_equal(labels_of(tmp_path), labels)
        if ran.returncode != -signal.SIGKILL:
            break
        assert open_run(tmp_path).path == first
    assert ran.returncode == 0 and write > 10, ran.stderr
    assert open_run(tmp_path).manifest["previous_run"] == Path(first).name
    assert "reused_features_of" in open_run(tmp_path).manifest
