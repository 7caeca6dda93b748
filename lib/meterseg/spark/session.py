"""Start Spark, quietly and with the settings that suit these jobs."""

import os
import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from meterseg.errors import SettingsError
from meterseg.spark.failures import SparkError, received_from_tasks, root_cause

_DEFAULTS = {
    "spark.app.name": "meterseg",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.adaptive.enabled": "false",  # the plan is fixed, and replanning costs a job
    "spark.sql.codegen.wholeStage": "false",  # a few large rows don't repay compiling
    "spark.shuffle.compress": "false",  # packed floats barely shrink
}
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.python.daemon.module": "meterseg.spark.daemon",
}


@contextmanager
def spark_session(submit_options: Sequence[str] = ()) -> Iterator[SparkSession]:
    """A session of the job's own. The user's options and spark-defaults.conf win over ours."""
    if remote := option_value(submit_options, "--remote") or os.environ.get("SPARK_REMOTE"):
        yield SparkSession.builder.remote(remote).getOrCreate()
    elif running := SparkSession.getActiveSession():  # a platform's, such as Databricks'
        yield running
    elif "PYSPARK_GATEWAY_PORT" in os.environ:  # started by spark-submit
        SparkContext._ensure_initialized()
        with _configured_session() as spark:
            yield spark
    else:
        with _quiet_jvm(submit_options), _configured_session() as spark:
            yield spark


def core_count(spark: SparkSession) -> int:
    if hasattr(spark, "_jsc"):
        return max(spark.sparkContext.defaultParallelism, 1)
    return spark.range(1 << 16).selectExpr("max(spark_partition_id()) + 1").collect()[0][0]


def option_value(options: Sequence[str], name: str) -> str | None:
    words = [word for option in options for word in _split_option(option)]
    return words[words.index(name) + 1] if name in words[:-1] else None


def _split_option(option: str) -> list[str]:
    return option.split("=", 1) if option.startswith("--") else [option]


@contextmanager
def _configured_session() -> Iterator[SparkSession]:
    conf = SparkConf()
    conf.setIfMissing("spark.master", "local[*]")
    local = str(conf.get("spark.master")).startswith("local")
    for key, value in (_DEFAULTS | (_LOCAL_DEFAULTS if local else {})).items():
        conf.setIfMissing(key, value)
    if local:
        os.environ["PYSPARK_PYTHON"] = sys.executable
    with received_from_tasks():
        spark = SparkSession(SparkContext(conf=conf))
    spark.sparkContext.setLogLevel("WARN")
    try:
        yield spark
    finally:
        spark.stop()


@contextmanager
def _quiet_jvm(submit_options: Sequence[str]) -> Iterator[None]:
    """Spark's own output goes to a file, which is kept only if Spark fails."""
    os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*submit_options, "pyspark-shell"])
    if (option_value(submit_options, "--master") or "local").startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with tempfile.NamedTemporaryFile(prefix="meterseg-spark-", suffix=".log", delete=False) as log:
        path, keep = Path(log.name), False
        try:
            try:
                gateway = launch_gateway(popen_kwargs={"stdout": log, "stderr": log})
            except PySparkException:
                raise SettingsError(
                    f"Spark did not start: {root_cause(path.read_text(errors='replace'))}\n"
                    "It needs Java 17 or 21. Options before the job's name go to spark-submit."
                ) from None
            SparkContext._ensure_initialized(gateway=gateway)
            yield
        except SparkError as error:
            keep = True
            raise SparkError(f"{error}\nSpark's log is in {path}.") from error
        finally:
            if not keep:
                path.unlink()
