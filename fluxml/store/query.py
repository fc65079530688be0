"""A range of one station's readings, as they were sent or averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, Table, func, select

from fluxml.errors import InputError
from fluxml.store.averages import add_up, means, terms
from fluxml.store.schema import BLOCK, BLOCK_SECONDS, SECOND, SUMS, blocks, readings
from fluxml.store.stations import Channel, Station, channels_of

MAX_STEP = 366 * 86400
_PIECE = 50_000  # rows fetched at a time


@dataclass(frozen=True)
class Period:
    """From `start` up to but not including `end`, in steps of `step` seconds; 0 is no averaging.

    A step that the period touches is taken whole, so a mean does not depend on what was asked for.
    """

    start: datetime | None = None
    end: datetime | None = None
    step: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.step <= MAX_STEP:
            raise InputError(f"The step cannot be {self.step}. Give 0 to {MAX_STEP:,} seconds.")

    def ticks(self, station: Station) -> tuple[int, int]:
        start, end = station.ticks(self.start or datetime.min), station.ticks(self.end or datetime.max)
        if start >= end:
            raise InputError(f"The range from {self.start} to {self.end} is empty. Put its start first.")
        step = self.step * SECOND or 1
        return start // step * step, -(-end // step) * step


def read_period(connection: Connection, station: Station, period: Period, limit: int) -> pd.DataFrame:
    """A column a variable, indexed by the times that have a value. A mean has its step's first instant.

    A period for which more than `limit` values would be read or returned is refused.
    """
    start, end = period.ticks(station)
    from_sums = period.step > 0 and period.step % BLOCK_SECONDS == 0
    channels = channels_of(connection, station)
    sizes = select(blocks.c["count"]).where(_within(blocks, channels, start, end)).limit(limit + 1).subquery()
    size = connection.scalar(select(func.count() if from_sums else func.sum(sizes.c[0])).select_from(sizes))
    _check_size(size or 0, limit, station)
    read = _block_means if from_sums else _readings
    columns = {channel.variable: read(connection, channel, start, end, period.step) for channel in channels}
    times = np.unique(np.concatenate([np.empty(0, np.int64), *(time for time, _ in columns.values())]))
    _check_size(len(times) * len(columns), limit, station)
    values = np.full((len(times), len(columns)), np.nan)
    for place, (time, column) in enumerate(columns.values()):
        values[times.searchsorted(time), place] = column
    return pd.DataFrame(values, pd.DatetimeIndex(times.astype("datetime64[us]"), name="time"), list(columns))


def occupied_blocks(connection: Connection, station: Station, period: Period) -> list[np.ndarray]:
    """For each variable, the numbers of the blocks in which it has a value."""
    query = select(blocks.c.block).order_by(blocks.c.block)
    return [
        np.fromiter(connection.scalars(query.where(_within(blocks, [c], *period.ticks(station)))), np.int64)
        for c in channels_of(connection, station)
    ]


def _check_size(size: int, limit: int, station: Station) -> None:
    if size > limit:
        raise InputError(
            f"The range holds more than {limit:,} values of {station.name}. Give a later start or an "
            f"earlier end, or average over a multiple of {BLOCK_SECONDS} seconds."
        )


def _within(table: Table, channels: Sequence[Channel], start: int, end: int) -> ColumnElement[bool]:
    ours = table.c.channel_id.in_([channel.id for channel in channels])
    return ours & table.c.block.between(start // BLOCK, (end - 1) // BLOCK)


def _block_means(
    connection: Connection, channel: Channel, start: int, end: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    query = select(blocks.c.block, *(blocks.c[name] for name in SUMS)).order_by(blocks.c.block)
    block, sums = _fetch(connection, query.where(_within(blocks, [channel], start, end)))
    return _averaged(channel, block * BLOCK, sums, step)


def _readings(
    connection: Connection, channel: Channel, start: int, end: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    query = select(readings.c.time, readings.c.value).order_by(readings.c.block, readings.c.time)
    wanted = _within(readings, [channel], start, end) & readings.c.time.between(start, end - 1)
    time, values = _fetch(connection, query.where(wanted))
    return _averaged(channel, time, terms(values[:, 0]), step) if step else (time, values[:, 0])


def _averaged(
    channel: Channel, time: np.ndarray, sums: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray]:
    starts, totals = add_up(time - time % (step * SECOND), sums)
    return starts, means(channel.variable, totals)


def _fetch(connection: Connection, query: Select) -> tuple[np.ndarray, np.ndarray]:
    """The first column, of whole numbers, and the others. A float holds any stored time exactly."""
    rows = chain.from_iterable(connection.execute(query).partitions(_PIECE))
    numbers = np.fromiter(chain.from_iterable(rows), float).reshape(-1, len(query.selected_columns))
    return numbers[:, 0].astype(np.int64), numbers[:, 1:]
