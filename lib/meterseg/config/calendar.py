"""Settings under `[calendar]`: which days and hours are special."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from meterseg.config.section import Section

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Hour = Annotated[float, Field(ge=0, le=24)]
Windows = tuple[tuple[Hour, Hour], ...]


class CalendarSettings(Section):
    country: str | None = None
    """Public holidays of this ISO 3166 country or region (CH, US-TX) are rest days."""
    rest_days: tuple[Weekday, ...] = ("sat", "sun")
    hemisphere: Literal["north", "south"] = "north"
    peak_hours: Windows = ((17, 21),)
    """Time-of-use windows as [from, to] hours. They may cross midnight."""
    valley_hours: Windows = ((23, 7),)
    """Hours that are neither peak nor valley are flat."""

    @field_validator("rest_days", mode="before")
    @classmethod
    def _short_names(cls, days: Any) -> Any:
        names = days.split(",") if isinstance(days, str) else days
        if not isinstance(names, list | tuple):
            return days
        return [str(name).strip().lower()[:3] for name in names]

    @field_validator("country")
    @classmethod
    def _known_country(cls, code: str | None) -> str | None:
        if code is None:
            return None
        from holidays import country_holidays  # slow to import, and seldom needed

        country, _, region = code.upper().partition("-")
        try:
            country_holidays(country, subdiv=region or None)
        except NotImplementedError:
            raise ValueError("no holidays are known for it; use a code like CH or US-TX") from None
        return code.upper()

    @model_validator(mode="after")
    def _windows_apart(self) -> Self:
        for hour in (quarter / 4 for quarter in range(96)):
            if covers(self.peak_hours, hour) and covers(self.valley_hours, hour):
                raise ValueError(f"hour {hour:g} is in both peak_hours and valley_hours")
        return self


def covers(windows: Windows, hour: float) -> bool:
    return any(
        start <= hour < end if start <= end else not end <= hour < start for start, end in windows
    )
