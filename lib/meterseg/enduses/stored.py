"""A trained model as a JSON document."""

from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

import numpy as np

from meterseg.enduses.dictionaries import Dictionaries
from meterseg.enduses.learned import Learned
from meterseg.enduses.mean_share import MeanShare
from meterseg.errors import DataError, OutputError
from meterseg.storage import Location

Trained = Learned | Dictionaries | MeanShare

METHODS: dict[str, type[Trained]] = {
    "learned": Learned,
    **dict.fromkeys(("homophily", "l-half", "l1", "nmf"), Dictionaries),
    "mean-share": MeanShare,
}
_KIND = "meterseg end-use model"
_FORMAT_VERSION = 1
_REMEDY = "Give the MODEL that train-end-uses wrote."


def to_document(name: str, method: Trained, **facts: Any) -> dict[str, Any]:
    """Arrays are little-endian float32 in base64, which keeps every bit in a few lines."""
    return {
        "kind": _KIND,
        "format_version": _FORMAT_VERSION,
        "method": name,
        "uses": list(method.uses),
        "needs_weather": method.needs_weather,
        **facts,
        "arrays": {
            key: {"shape": list(a.shape), "float32": b64encode(a.astype("<f4").tobytes()).decode()}
            for key, a in method.arrays().items()
        },
    }


def load_method(document: Any) -> Trained:
    if not _is_model(document):
        raise DataError(f"This is not an end-use model. {_REMEDY}")
    if (version := document.get("format_version")) != _FORMAT_VERSION:
        raise DataError(
            f"The end-use model has format {version}, and this meterseg reads format "
            f"{_FORMAT_VERSION}. Train it again."
        )
    try:
        arrays = {
            key: np.frombuffer(b64decode(a["float32"]), "<f4").reshape(a["shape"]).copy()
            for key, a in document["arrays"].items()
        }
        uses = tuple(document["uses"])
        return METHODS[document["method"]].of(uses, document["needs_weather"], arrays)
    except (KeyError, TypeError, ValueError):
        raise DataError("The end-use model is damaged. Train it again.") from None


def read_model(location: str | Path | Location) -> dict[str, Any]:
    file = model_file(Location.of(location))
    document = _json_or_none(file)
    if not _is_model(document):
        raise DataError(f"There is no end-use model at {location}. {_REMEDY}")
    load_method(document)
    return document


def model_file(where: Location) -> Location:
    """MODEL is a folder, or a file whose name ends in .json."""
    return where if where.name.lower().endswith(".json") else where / "model.json"


def refuse_to_overwrite(file: Location) -> None:
    """Only an earlier end-use model may be replaced."""
    if file.exists() and not _is_model(_json_or_none(file)):
        raise OutputError(f"{file} exists and is not an end-use model. Choose another MODEL.")


def _is_model(document: Any) -> bool:
    return isinstance(document, dict) and document.get("kind") == _KIND


def _json_or_none(file: Location) -> Any:
    try:
        return file.read_json()
    except (OSError, ValueError):
        return None
