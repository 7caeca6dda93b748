"""Small statistics that tasks return and the driver adds up, in any order, to the same bits."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

Tally = dict[Any, Any]
"""Nested dictionaries whose leaves are integers or integer arrays."""

_UNIT = 1e-5


def fixed(values: np.ndarray) -> np.ndarray:
    """As whole multiples of a small unit: integer sums, unlike float sums, ignore their order."""
    return np.rint(np.asarray(values, np.float64) / _UNIT).astype(np.int64)


def unfixed(total: Any) -> Any:
    return total * _UNIT


class Largest:
    """A leaf that keeps the maximum instead of the sum."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(np.maximum(self.value, other.value))


def add(left: Any, right: Any) -> Any:
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, dict):
        return left | {key: add(left.get(key), value) for key, value in right.items()}
    return left + right


def add_all(parts: Iterable[Any]) -> Any:
    return reduce(add, parts, None)


def to_json(tally: Any) -> Any:
    """Keeps the types of keys and leaves, which plain JSON would lose."""
    if isinstance(tally, dict):
        return {"items": [[key, to_json(value)] for key, value in tally.items()]}
    return np.asarray(tally).tolist()


def from_json(stored: Any) -> Any:
    if isinstance(stored, dict):
        return {key: from_json(value) for key, value in stored["items"]}
    return np.array(stored) if isinstance(stored, list) else stored


def counts(values: np.ndarray) -> Tally:
    distinct, occurrences = np.unique(values, return_counts=True)
    return dict(zip(distinct.tolist(), occurrences.tolist(), strict=True))


def sums_by(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """Fixed-point sums of the rows of `values` in each group."""
    units = fixed(values)
    return np.array([units[groups == group].sum(axis=0) for group in range(group_count)])
