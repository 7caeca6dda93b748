"""The per-meter work of the usual pipelines, in pandas and scikit-learn."""

import warnings

import numpy as np
import pandas as pd
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

RANK = 5


def meter_features(ts: np.ndarray, kwh: np.ndarray) -> np.ndarray | None:
    """The mean daily shape and the NMF components of one meter, or None if it is unusable."""
    readings = pd.Series(kwh, pd.DatetimeIndex(ts))
    readings = readings[~readings.index.duplicated()]
    first_day, last_day = readings.index.min().floor("D"), readings.index.max().floor("D")
    days = (last_day - first_day).days + 1
    grid = pd.date_range(first_day, periods=days * 96, freq="15min", unit=readings.index.unit)
    filled = readings.reindex(grid).interpolate(limit_direction="both").to_numpy()
    hourly = filled.clip(0).reshape(days, 24, 4).sum(axis=2)
    if days < 7 or np.ptp(hourly) == 0:
        return None

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        components = NMF(RANK, init="nndsvda", random_state=0).fit(hourly).components_
    components = components[components.argmax(axis=1).argsort()]  # by peak hour, to be comparable
    components /= RANK * components.sum(axis=1, keepdims=True).clip(1e-12)
    return np.concatenate([hourly.sum(axis=0) / hourly.sum(), components.ravel()])
