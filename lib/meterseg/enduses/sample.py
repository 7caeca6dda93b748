"""Sub-metered homes: the meter's hourly load beside the truth for each end use."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from meterseg.block import offsets_of
from meterseg.enduses.hours import Hours


@dataclass(frozen=True)
class Sample:
    uses: tuple[str, ...]  # `other` comes last
    hours: Hours
    truth_kw: np.ndarray  # (uses, days, 24), adding up to the load; NaN in unmeasured hours
    keys: np.ndarray  # per meter: a hash of its id, which orders homes for holding out

    @property
    def labelled(self) -> np.ndarray:
        """(days, 24): the hours whose truth is known."""
        return ~np.isnan(self.truth_kw[0])

    def of_days(self, keep: np.ndarray) -> Sample:
        """Meters that are left with no day are dropped."""
        hours = self.hours.of_days(keep)
        present = hours.day_counts > 0
        offsets = offsets_of(hours.day_counts[present])
        hours = replace(hours, offsets=offsets, area_m2=hours.area_m2[present])
        return Sample(self.uses, hours, self.truth_kw[:, keep], self.keys[present])

    def of_meters(self, keep: np.ndarray) -> Sample:
        return self.of_days(keep[self.hours.meter])

    def in_periods(self, days: int) -> Sample:
        """As if each stretch of about `days` days came from a meter of its own."""
        hours = self.hours
        position = np.arange(len(hours.days)) - hours.offsets[hours.meter]
        periods = (hours.day_counts // days).clip(min=1)[hours.meter]
        period = position * periods // hours.day_counts[hours.meter]
        starts = np.flatnonzero((position == 0) | (np.diff(period, prepend=0) != 0))
        home = hours.meter[starts]
        cut = replace(hours, offsets=np.append(starts, len(position)), area_m2=hours.area_m2[home])
        return Sample(self.uses, cut, self.truth_kw, self.keys[home])

    @classmethod
    def joined(cls, parts: list[Sample]) -> Sample:
        columns = {
            field.name: np.concatenate([getattr(part.hours, field.name) for part in parts])
            for field in fields(Hours)
            if getattr(parts[0].hours, field.name) is not None
        }
        columns["offsets"] = offsets_of(np.concatenate([part.hours.day_counts for part in parts]))
        return cls(
            parts[0].uses,
            replace(parts[0].hours, **columns),
            np.concatenate([part.truth_kw for part in parts], axis=1),
            np.concatenate([part.keys for part in parts]),
        )
