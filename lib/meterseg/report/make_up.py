"""Each segment's attributes, and the values in which it differs most from the rest."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import pandas as pd

from meterseg.segments.attributes import OTHER, UNKNOWN


@dataclass(frozen=True)
class Part:
    """The meters of one segment that have one value of an attribute."""

    value: str
    share: float
    usual_share: float  # in all the segments

    @property
    def is_named(self) -> bool:
        return self.value not in (OTHER, UNKNOWN)

    @property
    def excess(self) -> float:
        return self.share - self.usual_share


@dataclass(frozen=True)
class Attribute:
    name: str
    parts: list[Part]  # the commonest first
    telling: Part


def make_up_by_segment(attributes: pd.DataFrame) -> dict[int, list[Attribute]]:
    """The most telling attribute comes first. One with no named value is left out."""
    rows = list(attributes.itertuples())
    with_value, everyone = Counter[tuple[str, str]](), Counter[str]()
    for row in rows:
        with_value[row.attribute, row.value] += row.meters
        everyone[row.attribute] += row.meters
    parts = defaultdict[tuple[int, str], list[Part]](list)
    for row in rows:
        usual_share = with_value[row.attribute, row.value] / everyone[row.attribute]
        parts[row.segment, row.attribute].append(Part(row.value, row.share, usual_share))
    make_up = defaultdict[int, list[Attribute]](list)
    for (segment, name), own in parts.items():
        own.sort(key=lambda part: (not part.is_named, -part.share))
        if named := [part for part in own if part.is_named]:
            make_up[segment].append(Attribute(name, own, max(named, key=lambda part: part.excess)))
    for found in make_up.values():
        found.sort(key=lambda attribute: -attribute.telling.excess)
    return make_up
