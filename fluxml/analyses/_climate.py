"""What the analyses of long-term means share."""

import pandas as pd

from fluxml.analysis.climate import monthly_means
from fluxml.data.table import Table

LONGEST_STEP = 31 * 86400


def monthly_records(table: Table, name: str) -> dict[str, pd.DataFrame]:
    """Years × months of measured values, for each series that has every month in some year."""
    if table.step_seconds > LONGEST_STEP:
        return {}
    values = table.measured(name)
    records = {
        str(series): monthly_means(table.time[rows], values[rows], table.step_seconds)
        for series, rows in table.frame.groupby("series", sort=False, observed=True).indices.items()
    }
    return {series: months for series, months in records.items() if months.notna().any().all()}
