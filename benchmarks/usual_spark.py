"""The usual Spark pipeline: applyInPandas per meter, MLlib's K-means, a Parquet write.

usual_spark.py LAKE OUT K    segment the lake
usual_spark.py LAKE          only scan and sum it, the least that any Spark job must do
"""

import os
import sys
from pathlib import Path

import pandas as pd
import psutil
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

# Small enough to sort in memory, without the overhead of the default 200 tasks.
SHUFFLE_PARTITIONS_PER_CORE = 16


def session() -> SparkSession:
    os.environ.update(
        OMP_NUM_THREADS="1",
        OPENBLAS_NUM_THREADS="1",
        PYSPARK_PYTHON=sys.executable,
        PYTHONPATH=str(Path(__file__).resolve().parent),
        SPARK_LOCAL_IP="127.0.0.1",
    )
    return (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.memory", f"{psutil.virtual_memory().total // 3 // 2**20}m")
        .config("spark.sql.shuffle.partitions", SHUFFLE_PARTITIONS_PER_CORE * os.cpu_count())
        .config("spark.sql.execution.arrow.pyspark.enabled", "true")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )


def features_of(meter: pd.DataFrame) -> pd.DataFrame:
    from usual_features import meter_features  # only the workers need scikit-learn

    features = meter_features(meter["ts"].to_numpy(), meter["kwh"].to_numpy())
    return pd.DataFrame({"meter_id": [meter["meter_id"].iat[0]], "features": [features]})


def segment(lake: str, out: str, k: str) -> None:
    from pyspark.ml.clustering import KMeans  # a scan shouldn't pay for MLlib's imports
    from pyspark.ml.functions import array_to_vector

    readings = session().read.parquet(lake).select("meter_id", "ts", "kwh")
    features = (
        readings.groupBy("meter_id")
        .applyInPandas(features_of, "meter_id string, features array<double>")
        .dropna()
        .select("meter_id", array_to_vector("features").alias("features"))
        .coalesce(os.cpu_count())  # each K-means step then costs one task per core
        .cache()
    )
    model = KMeans(k=int(k), seed=0, predictionCol="segment").fit(features)
    model.transform(features).select("meter_id", "segment").write.parquet(out)


def scan(lake: str) -> None:
    readings = session().read.parquet(lake)
    print(readings.agg(F.count("meter_id"), F.max("ts"), F.sum("kwh")).first())


if __name__ == "__main__":
    (scan if len(sys.argv) == 2 else segment)(*sys.argv[1:])
