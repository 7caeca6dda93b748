"""A simulated fleet with known truth, for the demo, the tests and the benchmarks."""

from meterseg.simulation.fleet import Fleet

__all__ = ["Fleet"]
