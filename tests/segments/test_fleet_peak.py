import numpy as np
import pandas as pd
import pytest

from homes import each_meter, random_days
from meterseg.segments.fleet_peak import FleetPeak, fleet_load, potential_histogram, potential_ranks


@pytest.mark.parametrize("seed", range(3))
def test_peak_hours_and_potential_agree_with_pandas(seed):
    days = random_days(seed, meters=30, fewest=45, most=60)
    hourly = pd.DataFrame([kw.stack() for kw in each_meter(days)]).T
    top = hourly.mean(axis=1).nlargest(10).index
    peak = FleetPeak.of(fleet_load(days), 10)
    assert set(pd.to_datetime(peak.starts())) == {day + pd.Timedelta(hours=h) for day, h in top}

    found = peak.describe(days, base_kw=np.full(30, 0.3))
    above = (hourly.loc[top] - 0.3).clip(lower=0)
    potential = (above.mean() ** 3 / (above**2).mean()).fillna(0)
    np.testing.assert_allclose(found["fleet_peak_kw"], hourly.loc[top].mean(), rtol=1e-5)
    np.testing.assert_allclose(found["potential_kw"], potential, rtol=5e-3, atol=5e-4)
    ranks = potential_ranks(found["potential_kw"], potential_histogram(found["potential_kw"]))
    expected = pd.Series(found["potential_kw"]).rank(method="min", ascending=False)
    assert ranks.tolist() == expected.tolist()


def test_a_date_on_which_few_meters_report_is_no_peak():
    usual, sparse = np.append(np.full(24, 100), 100), np.append(np.full(24, 900), 1)
    assert FleetPeak.of({5: usual, 6: sparse}, 3).dates.tolist() == [5]
