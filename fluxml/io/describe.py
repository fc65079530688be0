"""What was understood of a user's files."""

from typing import Any

import numpy as np

from fluxml.data.table import Table
from fluxml.io.time.spacing import in_words


def describe(table: Table) -> dict[str, Any]:
    """A summary that JSON can hold. All that it says of a variable counts measured values only."""
    variables = {}
    for name, variable in table.variables.items():
        values = table.measured(name)
        measured = np.isfinite(values)
        variables[name] = {
            "column": variable.column,
            "unit": variable.unit,
            "source_unit": variable.source_unit,
            "present": int(measured.sum()),
            "mean": float(values[measured].mean()) if measured.any() else None,
            "share": float(measured.mean()),
            "longest_gap_steps": _longest_gap(measured, table.position),
            "auxiliary": variable.auxiliary,
        }
    return {
        "name": table.name,
        "format": table.format,
        "rows": int((table.rows >= 0).sum()),
        "start": table.time.min().isoformat(),
        "end": table.time.max().isoformat(),
        "step": in_words(table.step),
        "step_seconds": int(table.step_seconds),
        "series": table.series,
        "variables": variables,
        "notes": list(table.notes),
    }


def _longest_gap(measured: np.ndarray, position: np.ndarray) -> int:
    """The most steps in a row, within one series, that have no measured value."""
    rows = np.arange(len(measured))
    last = np.maximum.accumulate(np.where(measured, rows, -1))
    return int(np.minimum(rows - last, position + 1).max())
