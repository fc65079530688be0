"""What was understood of a user's files."""

from typing import Any

import numpy as np

from fluxml.data.table import Table


def describe(table: Table) -> dict[str, Any]:
    """A summary that JSON can hold. `present` and `mean` count measured values only."""
    variables = {}
    for name, variable in table.variables.items():
        measured = table.measured(name)
        measured = measured[np.isfinite(measured)]
        variables[name] = {
            "column": variable.column,
            "unit": variable.unit,
            "present": len(measured),
            "mean": float(measured.mean()) if len(measured) else None,
        }
    return {
        "format": table.format,
        "rows": int((table.rows >= 0).sum()),
        "start": table.time.min().isoformat(),
        "end": table.time.max().isoformat(),
        "step_seconds": int(table.step_seconds),
        "series": table.series,
        "variables": variables,
        "notes": list(table.notes),
    }
