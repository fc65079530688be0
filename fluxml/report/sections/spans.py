"""Lengths of time as people say them."""

from fluxml.data.table import Table

_UNITS = {"a": 365 * 86400, "mo": 31 * 86400, "d": 86400, "h": 3600, "min": 60, "s": 1}


def span_unit(table: Table) -> tuple[float, str]:
    """The table's step in the largest unit that it is a whole number of."""
    return next(
        (table.step_seconds / size, unit) for unit, size in _UNITS.items() if not table.step_seconds % size
    )
