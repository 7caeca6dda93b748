"""Small inputs for tests that don't need the simulator."""

import numpy as np
import pandas as pd

from meterseg.block import offsets_of
from meterseg.features.days import DayMatrix

MONDAY = 20_094  # 2025-01-06


def random_days(seed, meters=12, slots=24, fewest=7, most=40):
    """Peaky loads on scattered dates."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(fewest, most + 1, meters)
    days = np.concatenate([MONDAY + np.sort(rng.choice(60, n, replace=False)) for n in counts])
    habits = rng.gamma(1, 1, (meters, slots)).repeat(counts, axis=0)
    kw = (0.05 + habits * rng.gamma(2, 0.5, habits.shape)).astype(np.float32)
    return DayMatrix(offsets_of(counts), days, kw)


def each_meter(days):
    """Each meter's kW as a frame of dates by slots."""
    for start, end in zip(days.offsets, days.offsets[1:], strict=False):
        dates = pd.to_datetime(days.days[start:end], unit="D")
        yield pd.DataFrame(days.kw[start:end].astype(float), dates)
