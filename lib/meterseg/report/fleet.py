"""The report of `segment` and `score`."""

from typing import Any

import pandas as pd

from meterseg.config import Settings


def render_fleet_report(
    tables: dict[str, pd.DataFrame], facts: dict[str, Any], settings: Settings
) -> str:
    return tables["segments"][["segment", "segment_name", "meters"]].to_html(index=False)
