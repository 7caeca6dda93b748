"""The simulated fleet as tables and as a Parquet lake."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from meterseg.errors import SettingsError
from meterseg.simulation.faults import meter_faults, spoil
from meterseg.simulation.homes import HOMES_PER_BATCH, Homes
from meterseg.simulation.lifestyles import LIFESTYLES
from meterseg.simulation.loads import end_uses_wh
from meterseg.simulation.weather import STATIONS, Weather

BATCHES_PER_FILE = 20
MOST_WRITERS = 8  # each holds one file's rows in memory


@dataclass(frozen=True)
class Fleet:
    """Simulated meters in the northern hemisphere, on a wall clock that never changes.

    A home depends on `seed`, `lifestyles` and its number alone, and its load on the date as well,
    so a later `start` gives a later period of the same homes. `lifestyles` is the number of
    planted groups. `faults` adds gaps, repeats and dead, flat and newly installed meters.
    """

    meters: int
    days: int = 28
    interval_minutes: int = 15
    start: date = date(2025, 1, 6)
    seed: int = 0
    lifestyles: int = len(LIFESTYLES)
    faults: bool = True

    def __post_init__(self) -> None:
        if min(self.meters, self.days) < 1:
            raise SettingsError("A simulated fleet needs at least one meter and one day.")
        if self.interval_minutes < 1 or 60 % self.interval_minutes:
            raise SettingsError(f"interval_minutes must divide 60, not {self.interval_minutes}.")
        if not 1 <= self.lifestyles <= len(LIFESTYLES):
            raise SettingsError(f"lifestyles is 1 to {len(LIFESTYLES)}, not {self.lifestyles}.")

    def readings(self) -> pa.Table:
        """`meter_id`, `ts`, `kwh`, sorted by meter and time. A negative value is export."""
        return pa.concat_tables(self._readings(homes, self._dates) for homes in self._homes())

    def end_uses(self) -> pa.Table:
        """Fault-free `kwh`, which is heating + cooling + water_heating + other - solar."""
        tables = []
        for homes in self._homes():
            days = [self._end_uses_wh(homes, day) for day in self._dates]
            wh = {use: np.hstack([day[use] for day in days]).ravel() for use in days[0]}
            cells = np.arange(wh["net"].size)
            tables.append(self._table(homes, self._dates, cells, kwh=wh.pop("net"), **wh))
        return pa.concat_tables(tables)

    def truth(self) -> pd.DataFrame:
        """Each meter's lifestyle, equipment and `fault`: dead, flat, short or none."""
        return pd.concat(
            [
                pd.DataFrame(
                    {
                        "meter_id": homes.meter_id,
                        "lifestyle": homes.trait("name"),
                        "has_electric_heating": homes.heats,
                        "has_cooling": homes.cools,
                        "has_solar": homes.has_solar,
                        "fault": meter_faults(homes.dice) if self.faults else "none",
                    }
                )
                for homes in self._homes()
            ],
            ignore_index=True,
        )

    def attributes(self) -> pa.Table:
        """What a utility knows of each customer, in the layout of `--meters`."""
        return pa.concat_tables(
            pa.table(
                {
                    "meter_id": homes.meter_id,
                    "station": STATIONS[homes.station],
                    "area_m2": homes.area_m2,
                    "tariff": homes.tariff(),
                    "dwelling": homes.dwelling(),
                }
            )
            for homes in self._homes()
        )

    def weather(self) -> pa.Table:
        """Hourly temperature per station, in the layout of `--weather`."""
        days = [Weather(self.seed).temperature_c(day, np.arange(24)) for day in self._dates]
        stamps = _stamps(self.start, np.arange(24 * self.days), 60)
        return pa.table(
            {
                "station": STATIONS.repeat(len(stamps)),
                "ts": np.tile(stamps, len(STATIONS)),
                "temperature_c": np.hstack(days).ravel().round(1),
            }
        )

    def write_lake(self, folder: Path | str) -> None:
        """Write the readings as `date=YYYY-MM-DD/part-N.parquet`, a few files at a time."""

        def write(part: int, day: date) -> None:
            batches = self._homes(part * BATCHES_PER_FILE, BATCHES_PER_FILE)
            table = pa.concat_tables(self._readings(homes, [day]) for homes in batches)
            partition = Path(folder, f"date={day}")
            partition.mkdir(parents=True, exist_ok=True)
            pq.write_table(table, partition / f"part-{part}.parquet")

        parts = range(-(-self.meters // (BATCHES_PER_FILE * HOMES_PER_BATCH)))
        with ThreadPoolExecutor(min(pa.cpu_count(), MOST_WRITERS)) as pool:
            list(pool.map(lambda file: write(*file), product(parts, self._dates)))

    @property
    def _dates(self) -> list[date]:
        return [self.start + timedelta(day) for day in range(self.days)]

    def _homes(self, first_batch: int = 0, batches: int | None = None) -> list[Homes]:
        firsts = list(enumerate(range(0, self.meters, HOMES_PER_BATCH)))[first_batch:][:batches]
        return [
            Homes(self.seed, batch, min(HOMES_PER_BATCH, self.meters - first), self.lifestyles)
            for batch, first in firsts
        ]

    def _end_uses_wh(self, homes: Homes, day: date) -> dict[str, np.ndarray]:
        return end_uses_wh(homes, Weather(self.seed), day, self.interval_minutes)

    def _readings(self, homes: Homes, dates: list[date]) -> pa.Table:
        true_wh = [self._end_uses_wh(homes, day)["net"] for day in dates]
        if not self.faults:
            wh = np.hstack(true_wh).ravel()
            return self._table(homes, dates, np.arange(wh.size), kwh=wh)
        days = [
            spoil(wh, homes.dice, day, days_left=self.days - (day - self.start).days)
            for wh, day in zip(true_wh, dates, strict=True)
        ]
        wh, copies, resent_wh = (np.hstack(arrays).ravel() for arrays in zip(*days, strict=True))
        cells = np.arange(wh.size).repeat(copies)
        resent = np.diff(cells, prepend=-1) == 0
        return self._table(homes, dates, cells, kwh=np.where(resent, resent_wh[cells], wh[cells]))

    def _table(
        self, homes: Homes, dates: list[date], cells: np.ndarray, **wh: np.ndarray
    ) -> pa.Table:
        """One row for each of `cells`, which index the flattened (home, interval) grid."""
        home, interval = np.divmod(cells, len(dates) * 24 * 60 // self.interval_minutes)
        return pa.table(
            {
                "meter_id": pa.array(homes.meter_id).take(home),
                "ts": _stamps(dates[0], interval, self.interval_minutes),
                **{name: values.astype(np.float64) / 1000 for name, values in wh.items()},
            }
        )


def _stamps(first_day: date, intervals: np.ndarray, interval_minutes: int) -> np.ndarray:
    step = np.timedelta64(interval_minutes, "m").astype("timedelta64[us]")
    return np.datetime64(first_day, "us") + intervals * step
