"""The usual pipeline without Spark: DuckDB groups, pandas and scikit-learn work on all cores.

usual_duckdb.py LAKE OUT K
"""

import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import Parallel, delayed
from sklearn.cluster import KMeans

from usual_features import meter_features

METERS_PER_TASK = 200


def features_of(meters: pa.RecordBatch) -> dict[str, np.ndarray]:
    features = {
        meter_id.as_py(): meter_features(ts.values.to_numpy(), kwh.values.to_numpy())
        for meter_id, ts, kwh in zip(*meters.columns, strict=True)
    }
    return {meter_id: values for meter_id, values in features.items() if values is not None}


def segment(lake: str, out: str, k: str) -> None:
    readings = duckdb.read_parquet(f"{lake}/*/*.parquet")
    batches = readings.aggregate("meter_id, list(ts), list(kwh)").to_arrow_reader(METERS_PER_TASK)
    # joblib gives each of its processes one BLAS thread.
    parts = Parallel(n_jobs=-1)(delayed(features_of)(batch) for batch in batches)
    features = {meter_id: values for part in parts for meter_id, values in part.items()}
    segments = KMeans(int(k), random_state=0).fit_predict(np.stack(list(features.values())))
    Path(out).mkdir()
    labels = pd.DataFrame({"meter_id": list(features), "segment": segments})
    labels.to_parquet(Path(out, "labels.parquet"))


if __name__ == "__main__":
    segment(*sys.argv[1:])
