"""The groups planted in a simulated fleet."""

from dataclasses import dataclass

import numpy as np

Spell = tuple[float, float, float]  # central hour, spread in hours, height


@dataclass(frozen=True)
class Lifestyle:
    """When a group of customers is active, and what it tends to own."""

    name: str
    share: float
    workday: tuple[Spell, ...]
    rest_day: tuple[Spell, ...]
    workday_kwh: float = 7.0  # the median, above the always-on load
    electric_heating: float = 0.22  # the share that has it
    stores_heat: bool = False
    business: bool = False


LIFESTYLES = (
    Lifestyle(
        "evening peak",
        share=0.28,
        workday=((7.5, 0.9, 0.12), (19.0, 1.7, 1.0)),
        rest_day=((12.0, 2.5, 0.25), (19.0, 1.9, 0.9)),
    ),
    Lifestyle(
        "morning and evening",
        share=0.22,
        workday=((6.8, 1.1, 1.0), (18.5, 1.6, 0.45)),
        rest_day=((8.3, 1.5, 0.8), (13.0, 2.0, 0.15), (18.5, 1.8, 0.4)),
    ),
    Lifestyle(
        "night storage heating",
        share=0.12,
        workday=((8.0, 1.3, 0.5), (13.0, 2.5, 0.3), (19.0, 2.0, 0.8)),
        rest_day=((9.5, 1.7, 0.5), (13.0, 2.5, 0.4), (19.0, 2.0, 0.8)),
        workday_kwh=4.5,
        electric_heating=1.0,
        stores_heat=True,
    ),
    Lifestyle(
        "home all day",
        share=0.19,
        workday=((9.0, 1.4, 0.6), (12.5, 1.7, 1.0), (17.0, 1.8, 0.75), (20.5, 1.5, 0.55)),
        rest_day=((9.5, 1.4, 0.6), (12.8, 1.7, 1.1), (17.0, 1.8, 0.7), (20.5, 1.5, 0.55)),
        workday_kwh=8.0,
    ),
    Lifestyle(
        "late night",
        share=0.11,
        workday=((10.0, 1.5, 0.12), (20.5, 1.5, 0.3), (23.6, 1.5, 1.0)),
        rest_day=((13.0, 2.5, 0.25), (20.5, 1.5, 0.3), (0.3, 1.6, 0.9)),
        workday_kwh=9.0,
    ),
    Lifestyle(
        "small business",
        share=0.08,
        workday=((8.7, 1.1, 0.9), (11.3, 1.5, 1.0), (14.6, 1.4, 1.0)),
        rest_day=((11.5, 2.0, 0.15),),
        workday_kwh=28.0,
        business=True,
    ),
)

MINUTES_PER_DAY = 1440


def _activity(spells: tuple[Spell, ...]) -> np.ndarray:
    hours = np.arange(MINUTES_PER_DAY) / 60
    centre, spread, height = np.array(spells).T[:, :, None]
    hours_away = (hours - centre + 12) % 24 - 12
    return (height * np.exp(-0.5 * (hours_away / spread) ** 2)).sum(axis=0)


def _routine(style: Lifestyle) -> np.ndarray:
    workday, rest_day = _activity(style.workday), _activity(style.rest_day)
    return np.stack([workday, rest_day]) / workday.mean()


# (lifestyle, workday or rest day, minute); each workday averages 1.
ROUTINES = np.stack([_routine(style) for style in LIFESTYLES]).astype(np.float32)
