"""The few customers that the report draws, gathered without the driver seeing the rest."""

from __future__ import annotations

from dataclasses import dataclass
from heapq import nsmallest

import numpy as np

from meterseg.patterns.tables import Patterns


@dataclass(frozen=True)
class Customer:
    meter_id: str
    import_kwh: float
    kw: np.ndarray  # (patterns, slots), the heaviest first
    days: np.ndarray  # the valid ones, counted from 1970-01-01
    labels: np.ndarray


@dataclass(frozen=True)
class LargestCustomers:
    """A leaf of a tally: a sum keeps the `most` that import most, and ties go by id."""

    customers: list[Customer]
    most: int

    @classmethod
    def of(cls, found: Patterns, import_kwh: np.ndarray, most: int) -> LargestCustomers:
        ids, kwh = found.ids.to_pylist(), import_kwh.tolist()

        def customer(meter: int) -> Customer:
            kw = found.kw[found.offsets[meter] : found.offsets[meter + 1]]
            rows = np.arange(found.days.offsets[meter], found.days.offsets[meter + 1])
            days, labels = found.days.days[rows], found.labels[rows]
            return Customer(ids[meter], kwh[meter], kw.copy(), days, labels)

        meters = nsmallest(most, range(len(ids)), key=lambda meter: (-kwh[meter], ids[meter]))
        return cls([customer(meter) for meter in meters], most)

    def __add__(self, other: LargestCustomers) -> LargestCustomers:
        both = self.customers + other.customers
        ranked = sorted(both, key=lambda customer: (-customer.import_kwh, customer.meter_id))
        return LargestCustomers(ranked[: self.most], self.most)
