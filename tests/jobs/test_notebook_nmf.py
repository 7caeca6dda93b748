import numpy as np
import pandas as pd

from homes import each_meter, random_days
from meterseg import api
from meterseg.features.nmf import factorise
from meterseg.simulation import Fleet


def test_the_udf_gives_the_kernels_factors(spark):
    days = random_days(0, meters=4)
    rows = [(n, kw.to_numpy().tolist()) for n, kw in enumerate(each_meter(days))]
    frame = spark.createDataFrame([*rows, (4, None)], "n int, kw array<array<double>>")
    found = frame.select("n", api.nmf_udf(rank=3)("kw").alias("f")).select("n", "f.*").collect()
    np.testing.assert_array_equal([row.profiles for row in found[:4]], factorise(days, 3).profiles)
    assert found[4].profiles is None


def test_the_factors_of_a_frame_of_readings_rebuild_each_home(spark, tmp_path):
    readings = Fleet(6, days=10, interval_minutes=60, faults=False).readings().to_pandas()
    readings.to_parquet(tmp_path / "in.parquet")
    homes = api.household_nmf(spark.read.parquet(str(tmp_path / "in.parquet")), rank=8).collect()
    assert len(homes) == 6
    for home in homes:
        own = readings[readings["meter_id"] == home.meter_id]
        kw = own["kwh"].clip(lower=0).to_numpy().reshape(10, 24)
        assert home.dates == list(pd.unique(own["ts"].dt.date))
        assert np.linalg.norm(np.dot(home.daily_kw, home.profiles) - kw) < 0.15 * np.linalg.norm(kw)
