"""`--deploy-mode cluster`: the driver runs elsewhere, so the whole job goes to spark-submit."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pyspark.find_spark_home import _find_spark_home

from meterseg.spark.options import submitted_properties
from meterseg.spark.shipping import PACKAGE, PYTHON, SHIP, shipping_properties


def submit_to_cluster(options: Sequence[str], arguments: Sequence[str]) -> NoReturn:
    given = submitted_properties(options).get
    properties = shipping_properties(given) | {SHIP: "nothing"}  # or the driver would ship again
    properties["spark.pyspark.python"] = given("spark.pyspark.python") or PYTHON
    if path := properties.get("spark.executorEnv.PYTHONPATH"):
        properties["spark.yarn.appMasterEnv.PYTHONPATH"] = path
        properties["spark.kubernetes.driverEnv.PYTHONPATH"] = path
    added = [
        word
        for key, value in properties.items()
        for word in (("--archives", value) if "archives" in key else ("--conf", f"{key}={value}"))
    ]
    program = Path(_find_spark_home(), "bin", "spark-submit")
    os.execv(program, [str(program), *options, *added, str(PACKAGE / "__main__.py"), *arguments])
