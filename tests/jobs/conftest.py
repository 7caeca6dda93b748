import pyarrow.parquet as pq
import pytest

from meterseg import api
from meterseg.simulation import Fleet


@pytest.fixture(scope="session")
def fleet():
    return Fleet(600, days=21, interval_minutes=30)


@pytest.fixture(scope="session")
def files(fleet, tmp_path_factory):
    """The fleet as `lake`, `weather` and `meters`."""
    folder = tmp_path_factory.mktemp("simulated")
    fleet.write_lake(folder / "lake")
    pq.write_table(fleet.weather(), folder / "weather")
    pq.write_table(fleet.attributes(), folder / "meters")
    return folder


@pytest.fixture(scope="session")
def first_run(spark, files):
    """With K chosen. Tests that add runs must copy its OUT."""
    sides = {"input.weather": str(files / "weather"), "input.meters": str(files / "meters")}
    return api.segment(files / "lake", files / "out", settings=sides)
