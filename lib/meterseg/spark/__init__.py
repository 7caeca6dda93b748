"""Everything that knows about Spark."""
