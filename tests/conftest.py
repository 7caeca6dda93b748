from dataclasses import dataclass

import pytest

from meterseg.cli import main
from meterseg.spark.session import spark_session


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also test on clusters, S3 and tables")


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "deployment" and not config.getoption("--all")) or None


@pytest.fixture(scope="session")
def spark():
    """One local session on loopback. Jobs that run in this process find it and leave it running."""
    with spark_session(["--master", "local[2]"], moves_rows=False) as session:
        yield session


@dataclass
class Printed:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys):
    """Run the command line in this process. Ask for `spark` too if the job gets that far."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Printed(ended.value.code or 0, *capsys.readouterr())

    return run
