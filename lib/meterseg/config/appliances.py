"""Settings under `[appliances]`."""

from meterseg.config.section import Section


class ApplianceSettings(Section):
    method: str | None = None
