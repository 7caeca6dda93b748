"""Simulated plugs of five kinds of device."""

import numpy as np
import pandas as pd
import pytest

from meterseg.appliances.circuits import Labelled
from meterseg.appliances.training import fit_model
from meterseg.block import offsets_of
from meterseg.features.days import DayMatrix


class Plugs:
    types = ("fridge", "kettle", "lamp", "router", "washer")

    def watts(self, name, days, rng):
        watts, size = np.zeros((days, 96)), rng.uniform(0.8, 1.25)
        for day in watts:
            start = rng.integers(28, 40)
            match name:
                case "fridge":
                    day[(np.arange(96) + start) % 5 < 2] = 90
                case "kettle":
                    day[rng.choice(np.arange(26, 88), rng.integers(2, 6))] = 450
                case "lamp":
                    day[start + 40 : start + 54] = 40
                case "router":
                    day[:] = 9
                case "washer":
                    day[start : start + 6] = [300, 1900, 900, 150, 150, 350]
                case "car":
                    day[start : start + 20] = 7400
        return (watts * size * rng.normal(1, 0.01, watts.shape)).astype(np.float32)

    def matrix(self, *circuits):
        dates = np.concatenate([np.arange(len(watts)) for watts in circuits])
        kw = np.concatenate(circuits, dtype=np.float32) / np.float32(1000)
        return DayMatrix(offsets_of([len(watts) for watts in circuits]), dates, kw)

    def labelled(self, each=3, days=6, seed=0, types=types):
        rng = np.random.default_rng(seed)
        circuits = [self.watts(name, days, rng) for name in types for _ in range(each)]
        return Labelled(self.matrix(*circuits), np.repeat(range(len(types)), each), types)

    def frame(self, **how):
        plugs = self.labelled(**how)
        quarters = (plugs.days.days[:, None] * 96 + np.arange(96)).ravel()
        return pd.DataFrame(
            {
                "meter_id": np.repeat([f"plug{number}" for number in plugs.days.meter], 96),
                "ts": pd.Timestamp("2025-01-06") + pd.to_timedelta(quarters * 15, "min"),
                "kwh": (plugs.days.kw.ravel().astype(float) / 4).round(6),
                "appliance": np.repeat(np.array(plugs.types)[plugs.day_type], 96),
            }
        )


@pytest.fixture(scope="session")
def plugs():
    return Plugs()


@pytest.fixture(scope="session")
def model(plugs):
    return fit_model(plugs.labelled(), "traits", np.random.default_rng(0))
