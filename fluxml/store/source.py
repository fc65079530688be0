"""A station store as the data of a study."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
from pydantic import Field
from sqlalchemy import URL, Connection

from fluxml.data.options import DataOptions
from fluxml.data.table import Table, seconds_of
from fluxml.errors import InputError
from fluxml.io.read import frame_to_table
from fluxml.io.schema import InputSchema
from fluxml.settings import Settings
from fluxml.store.database import database_url, open_store, shown
from fluxml.store.query import MAX_STEP, Period, occupied_blocks, read_period
from fluxml.store.schema import BLOCK_SECONDS
from fluxml.store.stations import Station, all_stations, find_station

FORMAT = "station store"
MAX_VALUES = 50_000_000  # of one station
STEPS = [60 * minutes for minutes in (5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1440)]
# The share of means that another must follow. A sensor that reports near the edges of its steps reaches about 2/3.
MIN_UNBROKEN = 0.8


class Choice(Settings):
    """What may follow the `?` of a store's address."""

    station: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    step: int | None = Field(None, ge=1, le=MAX_STEP)


def read_store(
    addresses: Sequence[str | Path], options: DataOptions | InputSchema, utc_offset: float | None = None
) -> Table:
    """The means of the chosen station, or of all as one series each, on a regular grid."""
    if len(addresses) > 1:
        raise InputError("A station store cannot be combined with other data. Give it alone.")
    url, choice = _parsed(str(addresses[0]))
    step = choice.step
    if isinstance(options, InputSchema):
        step = step or int(seconds_of(options.step))
        options = store_layout(options)
    period = Period(choice.start, choice.end)
    with open_store(url) as engine, engine.connect() as connection:
        stations = all_stations(connection)
        if choice.station is not None:
            stations = [find_station(stations, choice.station)]
        steps = {station: _own_step(connection, station, period) for station in stations}
        stations = [station for station in stations if steps[station]]
        if not stations:
            raise InputError(
                f"{shown(url)} has no readings of that station and range. Send some, or check what "
                "follows the '?' in --data."
            )
        if len({station.simulated for station in stations}) > 1:
            raise InputError(
                f"{shown(url)} has both simulated and real stations. Choose one: add ?station=NAME to --data."
            )
        period = replace(period, step=step or max(steps.values()))
        frames = {station.name: read_period(connection, station, period, MAX_VALUES) for station in stations}
    name = stations[0].name if len(stations) == 1 else Path(url.database or "stations").stem
    table = frame_to_table(pd.concat(frames, names=["station"]).reset_index(), options, name)
    note = f"The station store's readings were averaged over {period.step:,} seconds."
    clock = _clock(stations, utc_offset)
    conventions = table.conventions.model_copy(update={"formats": (FORMAT,), "utc_offset": clock})
    table = replace(table, format=FORMAT, conventions=conventions, simulated=stations[0].simulated)
    return table.with_note(note)


def store_layout(layout: InputSchema) -> InputSchema:
    """A model's layout for reading a store. The units and conventions of its training files do not apply there."""
    if FORMAT in layout.conventions.formats:
        return layout
    aliased = {
        name: variable
        for name, variable in layout.variables.items()
        if variable.column.casefold() != name.casefold()
    }
    return InputSchema(options=DataOptions(), variables=aliased, step=layout.step, name=layout.name)


def _clock(stations: list[Station], stated: float | None) -> float | None:
    """The stations' offset from UTC, if they share one."""
    for station in stations:
        if stated not in (None, station.utc_offset):
            raise InputError(
                f"The store keeps {station.name} on UTC{station.utc_offset:+g}, but the site's UTC offset is "
                f"given as {stated:+g}. Leave that out. If the station sent local times without their zone, "
                "download its readings and give that file."
            )
    return stations[0].utc_offset if len({station.utc_offset for station in stations}) == 1 else None


def _parsed(address: str) -> tuple[URL, Choice]:
    if "://" not in address:
        path, _, query = address.partition("?")
        return database_url(path), Choice.parse(dict(parse_qsl(query, keep_blank_values=True)))
    url = database_url(address)
    # Other keys of a server's URL are its driver's, which refuses those that it does not know.
    ours = {
        name: value
        for name, value in url.query.items()
        if name in Choice.model_fields or url.drivername == "sqlite"
    }
    return url.difference_update_query(ours), Choice.parse(ours)


def _own_step(connection: Connection, station: Station, period: Period) -> int:
    """The step that suits most of a station's variables, or 0 if it has no readings."""
    steps = sorted(
        _finest_step(found) for found in occupied_blocks(connection, station, period) if len(found)
    )
    return steps[len(steps) // 2] if steps else 0


def _finest_step(occupied: np.ndarray) -> int:
    """The shortest step at which a mean is nearly always followed by another."""
    for step in STEPS:
        gaps = np.diff(np.unique(occupied // (step // BLOCK_SECONDS)))
        if (gaps == 1).sum() >= MIN_UNBROKEN * len(gaps):
            break
    return step
