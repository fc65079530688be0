"""One clock without daylight saving for all rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fluxml.errors import InputError
from fluxml.io.parsed_table import ParsedTable


def set_clock(parsed_tables: Sequence[ParsedTable], utc_offset: float | None) -> float | None:
    """Move times whose offset is known to `utc_offset`, by default their standard time, and return it."""
    standard = []
    for parsed in parsed_tables:
        stamps = parsed.stamps
        if stamps.offset is None and stamps.timezone:
            stamps.offset = _zone_offsets(parsed, stamps.timezone)
            year = pd.Timestamp(stamps.seconds[0], unit="s").year
            seasons = [pd.Timestamp(year, month, 15, tz=stamps.timezone).utcoffset() for month in (1, 7)]
            standard.append(min(seasons).total_seconds())
        elif stamps.offset is not None:
            if np.isnan(stamps.offset).any():
                position = int(np.argmax(np.isnan(stamps.offset)))
                raise InputError(
                    f"{parsed.raw.place(position)}: this time has no offset from UTC, but others have. Add it."
                )
            standard.append(float(stamps.offset.min()) - (3600 if stamps.summer else 0))
    if not standard:
        return utc_offset
    hours = min(standard) / 3600 if utc_offset is None else utc_offset
    for parsed in parsed_tables:
        if parsed.stamps.offset is None:
            parsed.raw.notes.append(f"{parsed.raw.source} states no time zone and is taken as UTC{hours:+g}.")
        else:
            parsed.stamps.seconds = parsed.stamps.seconds - parsed.stamps.offset + hours * 3600
            parsed.raw.notes.append(f"Times are in UTC{hours:+g} all year.")
    return hours


def _zone_offsets(parsed: ParsedTable, zone: str) -> np.ndarray:
    """Each row's offset from UTC. Of the hour that comes twice in autumn, the earlier rows are summer time."""
    seconds = parsed.stamps.seconds
    wall = pd.DatetimeIndex(seconds.astype("int64").astype("datetime64[s]"))
    newest_first = (np.diff(seconds) < 0).sum() > len(seconds) / 2
    rows = pd.DataFrame({"series": parsed.codes, "time": wall})
    summer = ~rows.duplicated(keep="last" if newest_first else "first").to_numpy()
    local = wall.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    if local.isna().any():
        position = int(np.argmax(local.isna()))
        raise InputError(
            f"{parsed.raw.place(position)}: clocks in {zone} skipped {wall[position]}. If the logger keeps "
            "standard time all year, leave out data.timezone."
        )
    return seconds - local.as_unit("s").asi8
