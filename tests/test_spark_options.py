import os

import pytest

from meterseg.spark.options import split_arguments, submitted_properties


def test_options_before_the_job_are_for_spark():
    spark = ["--master", "local[1]", "--name", "segment", "--verbose", "--conf=a=b"]
    assert split_arguments([*spark, "score", "--k", "3"]) == (spark, ["score", "--k", "3"])


def test_properties_come_from_files_then_conf_then_flags(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    (tmp_path / "spark-defaults.conf").write_text("spark.master  yarn\n# spark.remote x\n")
    (tmp_path / "own").write_text("spark.master=k8s://a:1\r\nspark.x : 1\r\n")
    own = ["--properties-file", str(tmp_path / "own")]
    assert submitted_properties([]) == {"spark.master": "yarn"}
    assert submitted_properties(own) == {"spark.master": "k8s://a:1", "spark.x": "1"}
    found = submitted_properties(
        ["--master=local", *own, "--conf=spark.x=a=b", "-c", "spark.master=c"]
    )
    assert found == {"spark.master": "local", "spark.x": "a=b"}


def test_cluster_mode_hands_the_job_and_its_code_to_spark_submit(command, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    handed = []

    def record(_, words):
        handed.extend(words)
        raise SystemExit

    monkeypatch.setattr(os, "execv", record)
    options = ["--master", "yarn", "--deploy-mode", "cluster", "--archives", "mine.zip"]
    command(*options, "--conf", "spark.meterseg.ship=code", "segment", "in", "out", "--k", "3")
    found = submitted_properties(handed)
    assert handed[-6].endswith("__main__.py") and handed[-5:] == [
        "segment",
        "in",
        "out",
        "--k",
        "3",
    ]
    assert found["spark.archives"].startswith("mine.zip,file:")
    assert found["spark.archives"].endswith("#" + found["spark.yarn.appMasterEnv.PYTHONPATH"])
    assert found["spark.meterseg.ship"] == "nothing"


@pytest.mark.parametrize("flag", ["--help", "-h"])
def test_help_lists_the_jobs(command, flag):
    ran = command(flag)
    assert ran.status == 0 and "classify-appliances" in ran.out
