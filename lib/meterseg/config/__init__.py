"""Every setting, checked before any work starts. Imports here stay light, so mistakes show fast."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from meterseg.config.appliances import ApplianceSettings
from meterseg.config.autoencoder import AutoencoderSettings
from meterseg.config.calendar import CalendarSettings
from meterseg.config.cleaning import CleaningSettings
from meterseg.config.clustering import ClusteringSettings
from meterseg.config.end_uses import EndUseSettings
from meterseg.config.features import FeatureSettings
from meterseg.config.input import InputSettings
from meterseg.config.job import JobSettings
from meterseg.config.report import ReportSettings
from meterseg.config.section import Section
from meterseg.errors import SettingsError


class Settings(Section):
    input: InputSettings = InputSettings()
    cleaning: CleaningSettings = CleaningSettings()
    calendar: CalendarSettings = CalendarSettings()
    features: FeatureSettings = FeatureSettings()
    clustering: ClusteringSettings = ClusteringSettings()
    end_uses: EndUseSettings = EndUseSettings()
    appliances: ApplianceSettings = ApplianceSettings()
    autoencoder: AutoencoderSettings = AutoencoderSettings()
    report: ReportSettings = ReportSettings()
    job: JobSettings = JobSettings()

    def flat(self, only_given: bool = False) -> dict[str, Any]:
        """As `{"section.key": value}`."""
        sections = self.model_dump(mode="json", exclude_unset=only_given)
        return {f"{name}.{key}": v for name, keys in sections.items() for key, v in keys.items()}

    def but(self, values: Mapping[str, Any]) -> "Settings":
        return load_settings({**self.flat(only_given=True), **values})

    def with_defaults(self, values: Mapping[str, Any]) -> "Settings":
        """`values` apply where the user has set nothing."""
        return load_settings({**values, **self.flat(only_given=True)})

    def for_segmenting(self) -> "Settings":
        """With the defaults that follow from the choice of features."""
        about_end_uses = self.end_uses.model or self.end_uses.only
        settings = self.with_defaults({"features.sets": "end-uses"} if about_end_uses else {})
        if about_end_uses and "end-uses" not in settings.features.sets:
            raise SettingsError("--end-use-model and end_uses.only need end-uses among --features.")
        if settings.features.sets == ("end-uses",):
            return settings.with_defaults({"clustering.k_rule": "elbow-dbi"})
        return settings


def load_settings(values: Mapping[str, Any], file: Path | None = None) -> Settings:
    """The defaults, overridden by a TOML file and then by `{"section.key": value}`."""
    known = list(Settings().flat())
    sections: dict[str, dict[str, Any]] = {}
    for name, value in {**(_read_toml(file) if file else {}), **values}.items():
        if name not in known:
            raise SettingsError(f"Unknown setting '{name}'. Did you mean {_nearest(name, known)}?")
        section, key = name.split(".")
        sections.setdefault(section, {})[key] = value
    try:
        return Settings.model_validate(sections)
    except ValidationError as error:
        raise SettingsError(_explain(error)) from None


def parse_assignment(text: str) -> tuple[str, Any]:
    """Split `section.key=value`. The value is TOML where it can be, and plain text otherwise."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise SettingsError(f"--set takes section.key=value, but got '{text}'.")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Can't read the settings in {file} as UTF-8 TOML: {error}") from None
    values: dict[str, Any] = {}
    for section, keys in document.items():
        if isinstance(keys, dict):
            values |= {f"{section}.{key}": value for key, value in keys.items()}
        else:
            values[section] = keys
    return values


def _nearest(name: str, known: list[str]) -> str:
    same_key = [other for other in known if other.split(".")[1] == name.lower().split(".")[-1]]
    return get_close_matches(name.lower(), same_key or known, n=1, cutoff=0)[0]


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    name = ".".join(str(part) for part in first["loc"][:2])
    given = "" if isinstance(first["input"], dict) else f" = {first['input']!r}"
    return f"Bad setting {name}{given}: {first['msg'].removeprefix('Value error, ')}."
