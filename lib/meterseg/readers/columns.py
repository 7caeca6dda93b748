"""Look up and list an input's column names."""

import re
from collections.abc import Sequence

from meterseg.readers.words import squashed


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """The column called `wanted`, ignoring case, padding and punctuation."""
    if wanted in names:
        return wanted
    return next((name for name in names if squashed(name) == squashed(wanted) != ""), None)


def listing(names: Sequence[str]) -> str:
    """For a message. A header with a long number in it may be a meter's id."""
    shown = [re.sub(r"\d{3,}", "…", name)[:40] for name in names[:12]]
    return ", ".join(shown) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")
