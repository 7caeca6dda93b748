"""Files in, packed runs of readings out."""
