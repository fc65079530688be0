"""Storing a batch and removing a range: all of it in one transaction, or none of it."""

import time
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from sqlalchemy import ColumnElement, Connection, Engine, Table, bindparam, delete, insert, select, update

from fluxml.station import limits
from fluxml.station.batch import Batch, Refused
from fluxml.store.averages import add_up, terms
from fluxml.store.database import writing
from fluxml.store.query import Period
from fluxml.store.schema import BLOCK, blocks, channels, readings, stations
from fluxml.store.stations import Station, all_stations, find_station, time_of


@dataclass
class Receipt:
    """How many readings were committed, and how many of their values were new, known or replaced."""

    readings: int
    new: int = 0
    known: int = 0
    replaced: int = 0


def store_batch(
    engine: Engine, station: Station, batch: Batch, replace: bool = False, simulated: bool = False
) -> Receipt:
    """A value that differs from the stored one is refused, unless it is to `replace` that."""
    receipt = Receipt(batch.readings)
    own = update(stations).where(stations.c.id == station.id)
    with writing(engine) as connection:
        # This also locks the station's row, so that two batches of one station take turns.
        connection.execute(own.values(last_heard=time.time_ns() // 1000))
        query = select(channels.c.variable, channels.c.id).where(channels.c.station_id == station.id)
        ids = dict(connection.execute(query).all())
        if simulated != connection.scalar(select(stations.c.simulated).filter_by(id=station.id)):
            if ids:
                has, sent = ("real", "simulated") if simulated else ("simulated", "real")
                raise Refused(f"This station has {has} readings. Add another for {sent} ones.", status=409)
            connection.execute(own.values(simulated=simulated))
        for variable, values in batch.values.items():
            if variable not in ids:
                if len(ids) == limits.STATION_VARIABLES:
                    reason = f"A station has at most {len(ids)} variables. Leave out '{variable}'."
                    _, first_row = next(iter(values.values()))
                    raise Refused(reason, first_row)
                added = insert(channels).values(station_id=station.id, variable=variable)
                ids[variable] = connection.execute(added.returning(channels.c.id)).scalar_one()
            _merge(connection, ids[variable], variable, values, replace, receipt)
    return receipt


def remove_readings(engine: Engine, name: str, start: datetime | None, end: datetime | None) -> int:
    """Remove a station's values from `start` until `end`, or with neither the station itself. Returns how many."""
    with writing(engine) as connection:
        station = find_station(all_stations(connection), name)
        first, last = Period(start, end).ticks(station)
        edges = (first // BLOCK, last // BLOCK)
        removed = 0
        connection.execute(select(stations.c.id).filter_by(id=station.id).with_for_update())
        for channel in connection.scalars(select(channels.c.id).filter_by(station_id=station.id)).all():
            inside = delete(readings).filter_by(channel_id=channel).where(readings.c.block.between(*edges))
            removed += connection.execute(
                inside.where(readings.c.time >= first, readings.c.time < last)
            ).rowcount
            connection.execute(
                delete(blocks).filter_by(channel_id=channel).where(blocks.c.block.between(*edges))
            )
            cut = select(readings.c.time, readings.c.value).where(_rows(readings, channel, list(edges)))
            if left := dict(connection.execute(cut).all()):
                _insert(connection, blocks, _block_rows(channel, left))
            if not connection.scalar(
                select(readings.c.time).filter_by(channel_id=channel).limit(1).exists().select()
            ):
                connection.execute(delete(channels).filter_by(id=channel))
        if not (start or end):
            connection.execute(delete(stations).filter_by(id=station.id))
    return removed


def _merge(
    connection: Connection,
    channel: int,
    variable: str,
    values: dict[int, tuple[float, int]],
    replace: bool,
    receipt: Receipt,
) -> None:
    touched = list({time // BLOCK for time in values})
    query = select(readings.c.time, readings.c.value).where(_rows(readings, channel, touched))
    stored = dict(connection.execute(query).all())
    fresh = {time: value for time, (value, _) in values.items() if stored.get(time) != value}
    changed = [time for time in fresh if time in stored]
    if changed and not replace:
        value, row = values[changed[0]]
        raise Refused(
            f"'{variable}' at {time_of(changed[0])} is {value}, but {stored[changed[0]]} is stored. "
            "Check the gateway's clock, or post with ?replace=true to correct the stored value.",
            row,
            409,
        )
    receipt.new += len(fresh) - len(changed)
    receipt.known += len(values) - len(fresh)
    receipt.replaced += len(changed)
    if not fresh:
        return
    if changed:
        old = delete(readings).filter_by(channel_id=channel, block=bindparam("b"), time=bindparam("t"))
        connection.execute(old, [{"b": time // BLOCK, "t": time} for time in changed])
    _insert(connection, readings, [(channel, time // BLOCK, time, value) for time, value in fresh.items()])
    connection.execute(delete(blocks).where(_rows(blocks, channel, touched)))
    _insert(connection, blocks, _block_rows(channel, stored | fresh))


def _block_rows(channel: int, values: dict[int, float]) -> list[tuple]:
    """Summed afresh and in order of time, so that neither a late value nor a replaced one leaves a trace."""
    times = sorted(values)
    numbers, sums = add_up(np.array(times) // BLOCK, terms(np.array([values[time] for time in times])))
    return [
        (channel, block, int(n), *rest)
        for block, (n, *rest) in zip(numbers.tolist(), sums.tolist(), strict=True)
    ]


def _rows(table: Table, channel: int, numbers: list[int]) -> ColumnElement[bool]:
    return (table.c.channel_id == channel) & table.c.block.in_(numbers)


def _insert(connection: Connection, table: Table, rows: list[tuple]) -> None:
    """Straight through the driver: SQLAlchemy's work on each row would cost more than the database's."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({','.join('?' * len(table.c))})", rows)
    else:
        arrays = ",".join(f"%b::{column.type.compile(connection.dialect)}[]" for column in table.c)
        columns = tuple(map(list, zip(*rows, strict=True)))
        connection.exec_driver_sql(f"INSERT INTO {table.name} SELECT * FROM unnest({arrays})", columns)
