"""Find values that no customer can have drawn."""

import numpy as np

from meterseg.cleaning.series import RawSeries

# Placeholders such as 9999 are far below any limit that suits a smelter. Above _SUSPECT_KW a value
# is therefore also held against the meter's own high readings, with a margin no real peak nears.
_SUSPECT_KW = 1_000
_TIMES_USUAL_HIGH = 1_000


def find_impossible(raw: RawSeries, interval_minutes: np.ndarray, max_kw: float) -> np.ndarray:
    """Indices into `raw.kwh`."""
    hours = np.where(interval_minutes > 0, interval_minutes / 60, 1)
    size = np.abs(raw.kwh)
    suspect_kw = min(_SUSPECT_KW, max_kw)
    suspects = np.flatnonzero(size > np.float32(suspect_kw * hours.min(initial=1)))
    meter = np.searchsorted(raw.offsets, suspects, "right") - 1
    limit_kwh = max_kw * hours
    for index in np.unique(meter):
        own = size[raw.offsets[index] : raw.offsets[index + 1]]
        if len(used := own[(own > 0) & (own <= limit_kwh[index])]):
            relative = _TIMES_USUAL_HIGH * float(np.quantile(used, 0.95, method="lower"))
            limit_kwh[index] = np.clip(relative, suspect_kw * hours[index], limit_kwh[index])
    return suspects[size[suspects] > limit_kwh[meter]]
