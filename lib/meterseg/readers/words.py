"""Recognise headers and cells by the words in words.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files

_FILE = tomllib.loads((files("meterseg.readers") / "words.toml").read_text("utf-8"))
_GROUPS: dict[str, list[str]] = _FILE["headers"] | _FILE["cells"]
_WHOLE = {group: [word.replace(" ", "") for word in words] for group, words in _GROUPS.items()}
_PARTS = {
    group: re.compile(
        "|".join(
            word.replace(" ", " ?")
            if len(word.replace(" ", "")) >= 6 or not word.isascii()
            else rf"\b{word}\b"
            for word in words
        )
    )
    for group, words in _GROUPS.items()
    if group != "empty"
}

EMPTY: list[str] = _GROUPS["empty"]
MONTHS: list[list[str]] = _FILE["calendar"]["months"]
ZONES: dict[str, int] = _FILE["calendar"]["zones"]

KILO = {"kWh": 1.0, "Wh": 1e-3, "MWh": 1e3, "kW": 1.0, "W": 1e-3, "MW": 1e3}
_UNITS = {unit.lower(): unit for unit in KILO} | {"千瓦时": "kWh", "千瓦": "kW"}
# However a unit is spelled: kW h, K Wh, kilowatt-hours.
_SPELLED_UNIT = re.compile(r"\b(?:(k|m)(?:ilo|ega)? ?)?w(?:atts?)?(?: ?(h)(?:ours?|rs?)?)?\b")


@lru_cache(maxsize=1 << 16)
def plain(text: str) -> str:
    """Lower-case words without accents or punctuation: `ReadDate (kWh)` is `read date kwh`."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = re.sub(r"[kKM]Wh|kW(?![a-z])|k?VArh|kVarh|kVAh?", lambda m: f" {m[0].lower()} ", text)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    parts = " ".join(re.findall(r"[a-z0-9]+|[^\W_a-z0-9]+", spaced))
    return _SPELLED_UNIT.sub(lambda unit: f"{unit[1] or ''}w{unit[2] or ''}", parts)


def squashed(text: str) -> str:
    return plain(text).replace(" ", "")


def has(text: str, *groups: str) -> bool:
    return any(_PARTS[group].search(plain(text)) for group in groups)


def found(text: str, group: str) -> list[str]:
    return _PARTS[group].findall(plain(text))


def is_one(text: str, group: str) -> bool:
    return squashed(text) in _WHOLE[group]


def best(names: Sequence[str], group: str) -> str | None:
    """The name that comes first in the group's list."""
    named = [name for name in names if is_one(name, group)]
    return min(named, key=lambda name: _WHOLE[group].index(squashed(name)), default=None)


def unit_in(text: str) -> str | None:
    return next((_UNITS[word] for word in plain(text).split() if word in _UNITS), None)


def as_unit(text: str) -> str | None:
    """The unit, if the text is nothing else."""
    return _UNITS.get(squashed(text))


def is_power(unit: str | None) -> bool:
    return unit is not None and unit.endswith("W")
