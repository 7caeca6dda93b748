"""Read and clean an input in this process, for inputs that are too small to need Spark."""

from collections.abc import Iterator

import pyarrow as pa

from meterseg.cleaning.checks import check_input
from meterseg.cleaning.clean import Cleaned, clean
from meterseg.config import Settings
from meterseg.readers.plan import InputPlan
from meterseg.readers.task import read_splits
from meterseg.tally import Tally, add, add_all


def clean_in_process(plan: InputPlan, settings: Settings) -> Iterator[Cleaned]:
    """Checks the whole input after the last block."""
    runs, tally = _read(plan)
    for cleaned in clean(runs, settings):
        tally = add(tally, cleaned.tally)
        yield cleaned
    check_input(tally, settings)


def tally_in_process(plan: InputPlan, settings: Settings) -> Tally:
    """The sum of the tallies of reading and cleaning, for `check_input`."""
    runs, tally = _read(plan)
    return add_all([tally, *(cleaned.tally for cleaned in clean(runs, settings))])


def _read(plan: InputPlan) -> tuple[pa.Table, Tally]:
    runs, tally = [pa.table({})], Tally()
    for splits in plan.tasks(cores=1):
        for part in read_splits(splits):
            runs.append(part.runs)
            tally = add(tally, part.tally)
    return pa.concat_tables(runs, promote_options="permissive"), tally
