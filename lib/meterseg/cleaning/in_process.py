"""Read and clean an input in this process, for inputs that are too small to need Spark."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pyarrow as pa

from meterseg.cleaning.checks import check_input
from meterseg.cleaning.clean import Cleaned, clean
from meterseg.config import Settings
from meterseg.readers.plan import InputPlan
from meterseg.readers.task import read_splits
from meterseg.tally import Tally, add, add_all

_MOST_THREADS = 8  # each holds a batch of rows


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
    """In threads, since Arrow and the kernels let go of the interpreter's lock."""
    threads = min(pa.cpu_count(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        tasks = pool.map(lambda splits: list(read_splits(splits)), plan.tasks(threads))
        parts = list(chain.from_iterable(tasks))
    runs = [pa.table({}), *(part.runs for part in parts)]
    tally = add_all(part.tally for part in parts) or {}
    return pa.concat_tables(runs, promote_options="permissive"), tally
