"""Customer segments and end-use estimates from raw smart-meter readings."""

__version__ = "0.1.0"
