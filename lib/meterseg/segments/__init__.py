"""From per-meter summaries and a clustering to named, lasting segments."""
