"""What stays the same about each simulated home, whichever days are simulated."""

import numpy as np

from meterseg.simulation.dice import Dice
from meterseg.simulation.lifestyles import LIFESTYLES

HOMES_PER_BATCH = 1000


class Homes:
    """One batch of consecutively numbered homes. Every attribute has one value per home."""

    def __init__(self, seed: int, batch: int, count: int, lifestyles: int) -> None:
        self.dice = dice = Dice(count, (seed, batch))
        first = batch * HOMES_PER_BATCH
        self.meter_id = [f"M{number:07d}" for number in range(first, first + count)]
        self.lifestyle = dice.choice("lifestyle", [s.share for s in LIFESTYLES[:lifestyles]])
        self.station = dice.choice("station", [0.4, 0.35, 0.25])
        self.stores_heat = self.trait("stores_heat")
        self.business = self.trait("business")

        size = dice.lognormal("size", 0.4)
        self.area_m2 = np.rint(np.where(self.business, 180, 95) * size**0.7)
        self.active_kw = self.trait("workday_kwh").astype(np.float32) / 24 * size
        self.active_kw *= dice.lognormal("thrift", 0.25)
        self.always_on_kw = 0.33 * self.active_kw * dice.lognormal("always on", 0.3)
        self.shift_minutes = dice.normal("shift", 28)

        self.heats = dice.chance("heats", self.trait("electric_heating"))
        self.heating_kw_per_c = self.heats * 0.045 * size * dice.lognormal("insulation", 0.3)
        self.heats_below_c = dice.uniform("heating balance", 13, 17)
        self.cools = dice.chance("cools", np.array([0.12, 0.3, 0.6])[self.station])
        self.cooling_kw_per_c = self.cools * 0.09 * size * dice.lognormal("shading", 0.3)
        self.cools_above_c = dice.uniform("cooling balance", 20, 24)
        heats_water = self.stores_heat | dice.chance("heats water", 0.35)
        self.hot_water_kwh = heats_water * np.where(self.stores_heat, 6, 3).astype(np.float32)
        self.hot_water_kwh *= size
        self.has_solar = dice.chance("solar", 0.1)
        self.solar_kw = self.has_solar * 2.2 * size * dice.lognormal("panels", 0.25)

    def trait(self, name: str) -> np.ndarray:
        """A field of each home's lifestyle."""
        return np.array([getattr(style, name) for style in LIFESTYLES])[self.lifestyle]

    def dwelling(self) -> np.ndarray:
        homes = np.array(["flat", "terraced", "detached"])[np.digitize(self.area_m2, [80, 115])]
        return np.where(self.business, "commercial", homes)

    def tariff(self) -> np.ndarray:
        chosen = np.where(self.dice.chance("tariff", 0.2), "time of use", "standard")
        return np.select([self.business, self.stores_heat], ["business", "night rate"], chosen)
