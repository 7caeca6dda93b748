"""A trained model as a JSON document."""

from pathlib import Path
from typing import Any

from meterseg.enduses.methods import Method
from meterseg.errors import DataError
from meterseg.storage import Location

KIND = "meterseg end-use model"
FORMAT_VERSION = 1
FILE_NAME = "model.json"


def read_model(location: str | Path | Location) -> dict[str, Any]:
    """`location` is the folder that `train-end-uses` wrote, or the file in it."""
    where = Location.of(location)
    file = where / FILE_NAME if (where / FILE_NAME).exists() else where
    try:
        document = file.read_json()
    except (OSError, ValueError):
        raise DataError(
            f"There is no end-use model at {where}. Give the MODEL that train-end-uses wrote."
        ) from None
    load_method(document)
    return document


def load_method(document: Any) -> Method:
    raise DataError("This is not an end-use model. Give the MODEL that train-end-uses wrote.")
