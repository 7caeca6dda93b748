"""Packed runs in, a `MeterBlock` and a verdict on each meter out."""
