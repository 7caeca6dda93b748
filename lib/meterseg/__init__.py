"""Customer segments and end-use estimates from raw smart-meter readings."""
