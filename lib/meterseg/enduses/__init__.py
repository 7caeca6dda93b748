"""Split each meter's load into end uses. `decompose.Decomposer` is the way in."""
