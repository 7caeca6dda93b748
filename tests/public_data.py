"""The public data sets, which are not part of the repository."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("METERSEG_DATA", Path(__file__).parents[2] / "shared" / "data"))


def public(name):
    """The path of one public file. Skips the calling test where it is absent."""
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"{name} is not in METERSEG_DATA")
    return path
