"""What a task makes of a piece of its data."""

from dataclasses import dataclass, field

import pyarrow as pa

from meterseg.tally import Tally


@dataclass(frozen=True)
class Output:
    """The tally is added up for the driver. Each table's rows are appended to it, by name."""

    tally: Tally = field(default_factory=dict)
    tables: dict[str, pa.Table] = field(default_factory=dict)
