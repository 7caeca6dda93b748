"""Settings under `[end_uses]`."""

from meterseg.config.section import Section


class EndUseSettings(Section):
    method: str | None = None
    """How `train-end-uses` fits."""
    model: str | None = None
    """A model from `train-end-uses`."""
    only: str | None = None
    """Segment on this end use alone."""
