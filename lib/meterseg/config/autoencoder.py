"""Settings under `[autoencoder]`."""

from meterseg.config.section import Section


class AutoencoderSettings(Section):
    code_size: int = 14
