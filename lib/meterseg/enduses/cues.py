"""What the learned correction sees of each hour. Changing any of it changes the model format."""

from dataclasses import dataclass

import numpy as np

from meterseg.enduses.anchored import Anchored, without_bursts
from meterseg.enduses.hours import Hours
from meterseg.enduses.routine import always_on_kw

_ANGLE = np.arange(24, dtype=np.float32) * np.float32(np.pi / 12)
_CLOCK = np.stack([wave(n * _ANGLE) for n in (1, 2) for wave in (np.sin, np.cos)])
_BURST_EDGES_KW = (0.25, 0.5, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class Cues:
    hourly: list[np.ndarray]  # each (days, 24)
    daily: np.ndarray  # (days, n)
    of_home: np.ndarray  # (meters, n)
    meter: np.ndarray  # per day

    def __len__(self) -> int:
        return len(self.hourly) + len(_CLOCK) + self.daily.shape[1] + self.of_home.shape[1]

    def of_days(self, rows: slice | np.ndarray) -> np.ndarray:
        """(days, cues, 24), with the home's cues last."""
        steady = np.hstack([self.daily[rows], self.of_home[self.meter[rows]]])
        x = np.empty((len(steady), len(self), 24), np.float32)
        for index, cue in enumerate(self.hourly):
            x[:, index] = cue[rows]
        x[:, len(self.hourly) : -steady.shape[1]] = _CLOCK
        x[:, -steady.shape[1] :] = steady[:, :, None]
        return x


def find_cues(hours: Hours, fit: Anchored | None) -> Cues:
    """Loads are logarithms relative to the hour's own, so that homes of any size look alike."""
    kw, meter = hours.kw, hours.meter
    level = _log(kw)
    steady = without_bursts(hours, kw)
    burst = kw - steady
    always_on = always_on_kw(hours)[:, None]
    quiet, usual = (hours.quantiles(kw, share) for share in (0.05, 0.5))
    neighbours = hours.shifted(level, 2)
    del neighbours[2]
    comparisons = [
        *neighbours,
        _log(steady),
        _log(always_on)[meter],
        _log(quiet)[meter],
        _log(usual)[meter],
        _log(kw.min(axis=1, keepdims=True)),
        _log(steady.mean(axis=1, keepdims=True)),
    ]
    hourly = [level, _log(burst), *(other - level for other in comparisons)]
    earlier, _, later = hours.shifted(_log(burst), 1)
    hourly += [earlier, later]
    daily = [hours.rest[:, None], _log(burst.mean(axis=1, keepdims=True))]
    mean_kw = _home_mean(hours, kw)
    of_home = [
        _log(mean_kw),
        _log(quiet.mean(axis=1, keepdims=True)) - _log(always_on),
        _log(_home_mean(hours, burst)),
        *(np.sqrt(_home_mean(hours, burst > edge_kw)) for edge_kw in _BURST_EDGES_KW),
    ]
    if fit is not None:
        assert hours.celsius is not None
        celsius = hours.celsius.clip(-15, 40)
        per_kw = 1 / (kw + np.float32(0.02))
        cooling, heating, routine = fit.fitted_kw
        hourly += [celsius, celsius - hours.shifted(celsius, 3)[0]]
        hourly += [part * per_kw for part in fit.kw[:3]]
        hourly += [np.minimum(part * per_kw, 2) for part in (cooling, heating, routine)]
        hourly += [np.maximum(fit.lasting_kw * per_kw, -2)]
        daily += [celsius.mean(axis=1, keepdims=True), np.ptp(celsius, axis=1, keepdims=True)]
        of_home += [np.sqrt(_home_mean(hours, part) / (mean_kw + 0.02)) for part in fit.kw[:2]]
        of_home += [_home_mean(hours, celsius)]
    return Cues(hourly, np.hstack(daily), np.hstack(of_home).astype(np.float32), meter)


def _log(kw: np.ndarray) -> np.ndarray:
    return np.log(kw + np.float32(0.05))


def _home_mean(hours: Hours, values: np.ndarray) -> np.ndarray:
    """(meters, 1), over sound days."""
    sums, days = hours.sums(values, hours.sound, 2)
    return sums[:, 1].mean(axis=1, keepdims=True) / days[:, 1].clip(min=1)
