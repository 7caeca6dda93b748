"""The per-household NMF against scikit-learn's, on the Swiss homes' first four weeks."""

import time
import warnings

import numpy as np
from sklearn.decomposition import NMF
from threadpoolctl import threadpool_limits

from harness import PUBLIC_DATA, print_table
from meterseg.cleaning.in_process import clean_in_process
from meterseg.config import load_settings
from meterseg.features.days import valid_days
from meterseg.features.nmf import factorise
from meterseg.readers.plan import plan_input
from meterseg.storage import Location

RANK, DAYS = 5, 28


def compare(slot_minutes: int) -> list[str]:
    where = Location.of(PUBLIC_DATA / "swiss_homes" / "readings.parquet")
    first_day = next(
        clean_in_process(plan_input(where, load_settings({}).input), load_settings({}))
    )
    end = np.datetime64(int(first_day.block.days.min()) + DAYS - 1, "D")
    settings = load_settings({"input.end": str(end)})
    seconds, errors = np.zeros(2), np.zeros(2)
    for cleaned in clean_in_process(plan_input(where, settings.input), settings):
        days = valid_days(cleaned.block, cleaned.block.import_kwh, slot_minutes)
        days = days.of_meters(np.nan_to_num(days.means(days.kw)).any(axis=1))
        factorise(days, RANK)  # loads the kernels
        started = time.perf_counter()
        ours = factorise(days, RANK)
        middle = time.perf_counter()
        homes = np.split(days.kw, days.offsets[1:-1])
        theirs = [NMF(RANK, random_state=0).fit(kw).reconstruction_err_ for kw in homes]
        seconds += middle - started, time.perf_counter() - middle
        rebuilt = np.einsum("dr,drs->ds", ours.daily_kw, ours.profiles[days.meter])
        own = np.bincount(days.meter, ((days.kw - rebuilt) ** 2).sum(axis=1)) ** 0.5
        errors += own.sum(), sum(theirs)
    size = f"{DAYS} x {days.slots}"
    return [size, f"{errors[0] / errors[1]:.3f}", f"{seconds[1] / seconds[0]:.0f}x"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print_table(["Matrix", "Error, relative to scikit-learn", "Speed"], map(compare, (60, 15)))
