"""Read and clean an input in this process, for inputs that are too small to need Spark."""

from collections.abc import Iterator

import pyarrow as pa

from meterseg.cleaning.checks import check_input
from meterseg.cleaning.clean import Cleaned, clean
from meterseg.config import Settings
from meterseg.readers.plan import InputPlan
from meterseg.readers.task import read_splits
from meterseg.tally import add_all


def clean_in_process(plan: InputPlan, settings: Settings) -> Iterator[Cleaned]:
    """Checks the whole input after the last block."""
    parts = [part for splits in plan.tasks(cores=1) for part in read_splits(splits)]
    tallies = [part.tally for part in parts]
    if parts:
        for cleaned in clean(pa.concat_tables(part.runs for part in parts), settings):
            tallies.append(cleaned.tally)
            yield cleaned
    check_input(add_all(tallies) or {}, settings)
