"""Each customer's own typical days (Zhang et al.)."""
