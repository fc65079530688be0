"""Which columns name a row's series."""

from collections.abc import Iterable

from fluxml.data.names import key
from fluxml.data.options import DataOptions
from fluxml.io.format import Format, matching

_STATION = [
    "station",
    "station_id",
    "site",
    "site_id",
    "site_no",
    "station_name",
    "站点",
    "台站",
    "站名",
    "series",
]


def key_columns(columns: Iterable[str], options: DataOptions, format: Format) -> list[str]:
    """The columns that `data.series` names, or else the format, or else the one that names the station."""
    by_key = {key(column): column for column in columns}
    found = [column for pattern in format.series if (column := matching(pattern, by_key.values()))]
    found = found or [by_key[key(name)] for name in _STATION if key(name) in by_key][:1]
    return found if options.series is None else [by_key[key(n)] for n in options.series if key(n) in by_key]
