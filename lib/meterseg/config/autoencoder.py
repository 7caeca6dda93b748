"""Settings under `[autoencoder]`."""

from pydantic import Field

from meterseg.config.section import Section


class AutoencoderSettings(Section):
    code_size: int = Field(14, ge=1, le=128)
    """Values that describe each meter. Chen uses 7, 14 or 21."""
    window_weeks: int = Field(4, ge=1, le=52)
    """Weeks that the network reads at once. With 52 it reads a year, seasons and all."""
    steps: int = Field(5000, ge=1, le=1_000_000)
    """The most batches to train on. A fleet of a few dozen meters gets fewer."""
    search_seconds: float = Field(0, ge=0, le=86_400)
    """Time for the swarm to tune the training. The result then depends on the machine's speed."""
