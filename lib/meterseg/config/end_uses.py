"""Settings under `[end_uses]`."""

from typing import Any, Literal

from pydantic import Field, field_validator

from meterseg.config.section import Section

MethodName = Literal["learned", "homophily", "l-half", "l1", "nmf", "mean-share"]


class EndUseSettings(Section):
    method: MethodName = "learned"
    """How `train-end-uses` fits. homophily is Lu et al.'s; l-half, l1 and nmf are parts of it."""
    model: str | None = None
    """A model from `train-end-uses`."""
    only: str | None = None
    """Segment on this end use alone."""
    atoms: int = Field(20, ge=1, le=100)
    """Lu et al.: fortnight-long patterns in each end use's dictionary."""
    sparsity: float = Field(1.0, ge=0)
    """Lu et al.: the weight of the L1 or L1/2 penalty, for an end use of 1 kW."""
    homophily: float = Field(1.0, ge=0)
    """Lu et al.: a factor on the published weights of the neighbour graphs."""

    @field_validator("method", mode="before")
    @classmethod
    def _any_case(cls, method: Any) -> Any:
        return method.strip().lower().replace("_", "-") if isinstance(method, str) else method
