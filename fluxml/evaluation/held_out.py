"""The test predictions that a saved model keeps, so that it can be compared even on rows that it has since learned.

Each was made by a fit that had not seen its row. The file holds no measurement.
"""

from pathlib import Path

import pandas as pd

from fluxml.errors import check_format
from fluxml.pipeline.task import KEYS

FORMAT_VERSION = 1
HELD_OUT = "held_out.parquet"
VALUES = ["predicted", "lower", "upper", "unit"]


def plain_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that are kept, in types that are the same wherever the rows come from."""
    types = {"time": "datetime64[us]", "series": "str", "variable": "str", "lead": "int64"}
    return rows.reindex(columns=[*KEYS, *VALUES]).astype(types | dict.fromkeys(VALUES, "float64"))


def write_held_out(rows: pd.DataFrame, path: Path) -> None:
    kept = plain_rows(rows).astype(dict.fromkeys(VALUES, "float32"))
    kept.attrs = {"format_version": FORMAT_VERSION}
    kept.to_parquet(path, index=False, compression="zstd")


def read_held_out(path: Path) -> pd.DataFrame:
    rows = pd.read_parquet(path)
    check_format(f"The model's {HELD_OUT}", rows.attrs["format_version"], FORMAT_VERSION)
    return plain_rows(rows)
