"""A range of one station's readings, as they were sent or averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, Table, func, select

from fluxml.errors import InputError
from fluxml.store.averages import add_up, is_total, means, terms
from fluxml.store.schema import BLOCK, BLOCK_SECONDS, SECOND, SUMS, blocks, readings
from fluxml.store.stations import Channel, Station, channels_of

MAX_STEP = 366 * 86400
COVERAGE = 0.5
_PIECE = 50_000  # rows fetched at a time
_USUAL_BLOCKS = 600  # the latest ones, which show how often a variable is sent


@dataclass(frozen=True)
class Period:
    """From `start` up to but not including `end`, in steps of `step` seconds; 0 is no averaging.

    A mean over more than one block needs the share `coverage` of the values that its variable usually has.
    """

    start: datetime | None = None
    end: datetime | None = None
    step: int = 0
    coverage: float = COVERAGE

    def __post_init__(self) -> None:
        if not 0 <= self.step <= MAX_STEP:
            raise InputError(f"The step cannot be {self.step}. Give 0 to {MAX_STEP:,} seconds.")

    def ticks(self, station: Station) -> tuple[int, int]:
        start = station.ticks(self.start or datetime.min)
        end = station.ticks(self.end or datetime.max)
        if start >= end:
            raise InputError(f"The range from {self.start} to {self.end} is empty. Put its start first.")
        return start, end

    def whole_steps(self, station: Station) -> tuple[int, int]:
        """The ticks, widened to the ends of the steps that the period touches."""
        start, end = self.ticks(station)
        step = self.step * SECOND or 1
        return _round_down(start, step), _round_up(end, step)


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

    def column(channel: Channel) -> tuple[np.ndarray, np.ndarray]:
        if not period.step:
            return _readings(connection, channel, start, end)
        read = _block_sums if from_sums else _terms
        time, sums = read(connection, channel, start, end)
        starts, totals = add_up(time - time % (period.step * SECOND), sums)
        counts = totals[:, 0]
        fewest = 0.0
        if period.coverage and period.step > BLOCK_SECONDS and len(starts):
            fewest = period.coverage * period.step * _usual_rate(connection, channel, end)
        return starts, np.where(counts >= fewest, means(channel.variable, totals), np.nan)

    columns = {channel.variable: column(channel) for channel in channels}
    times = np.unique(np.concatenate([np.empty(0, np.int64), *(time for time, _ in columns.values())]))
    _check_size(len(times) * len(columns), limit, station)
    values = np.full((len(times), len(columns)), np.nan)
    for place, (time, own) in enumerate(columns.values()):
        values[times.searchsorted(time), place] = own
    return pd.DataFrame(values, pd.DatetimeIndex(times.astype("datetime64[us]"), name="time"), list(columns))


def occupied_blocks(connection: Connection, station: Station, period: Period) -> list[np.ndarray]:
    """For each variable, the numbers of the blocks in which it has a value."""
    query = select(blocks.c.block).order_by(blocks.c.block)
    found = []
    for channel in channels_of(connection, station):
        within = _within(blocks, [channel], *period.ticks(station))
        found.append(np.fromiter(connection.scalars(query.where(within)), np.int64))
    return found


def _round_down(ticks: int, step: int) -> int:
    return ticks - ticks % step


def _round_up(ticks: int, step: int) -> int:
    return _round_down(ticks + step - 1, step)


def _check_size(size: int, limit: int, station: Station) -> None:
    if size > limit:
        raise InputError(
            f"The range holds more than {limit:,} values of {station.name}. Give a later start or an "
            f"earlier end, or average over a multiple of {BLOCK_SECONDS} seconds."
        )


def _within(table: Table, channels: Sequence[Channel], start: int, end: int) -> ColumnElement[bool]:
    ours = table.c.channel_id.in_([channel.id for channel in channels])
    return ours & table.c.block.between(start // BLOCK, (end - 1) // BLOCK)


def _block_sums(
    connection: Connection, channel: Channel, start: int, end: int
) -> tuple[np.ndarray, np.ndarray]:
    """Times and sums: the stored ones of whole blocks, and each reading's terms in a block that the range cuts."""
    first = min(_round_up(start, BLOCK), end)
    last = max(_round_down(end, BLOCK), start)
    if first >= last:
        return _terms(connection, channel, start, end)
    query = select(blocks.c.block, *(blocks.c[name] for name in SUMS)).order_by(blocks.c.block)
    block, sums = _fetch(connection, query.where(_within(blocks, [channel], first, last)))
    before = [_terms(connection, channel, start, first)] if start < first else []
    after = [_terms(connection, channel, last, end)] if last < end else []
    times, parts = zip(*before, (block * BLOCK, sums), *after, strict=True)
    return np.concatenate(times), np.concatenate(parts)


def _terms(connection: Connection, channel: Channel, start: int, end: int) -> tuple[np.ndarray, np.ndarray]:
    time, values = _readings(connection, channel, start, end)
    return time, terms(values)


def _readings(
    connection: Connection, channel: Channel, start: int, end: int
) -> tuple[np.ndarray, np.ndarray]:
    query = select(readings.c.time, readings.c.value).order_by(readings.c.block, readings.c.time)
    wanted = _within(readings, [channel], start, end) & readings.c.time.between(start, end - 1)
    time, values = _fetch(connection, query.where(wanted))
    return time, values[:, 0]


def _usual_rate(connection: Connection, channel: Channel, end: int) -> float:
    """Values a second, before `end`. A rain gauge that never sends a zero sends only events, and has no rate."""
    query = select(blocks.c.block, blocks.c["count"], blocks.c.total).order_by(blocks.c.block.desc())
    earlier = (blocks.c.channel_id == channel.id) & (blocks.c.block <= (end - 1) // BLOCK)
    block, sums = _fetch(connection, query.where(earlier).limit(_USUAL_BLOCKS))
    counts, totals = sums.T
    if len(block) < 2 or (is_total(channel.variable) and totals.all()):
        return 0
    blocks_apart = np.quantile(-np.diff(block), 0.75, method="lower")
    return float(np.median(counts) / blocks_apart / BLOCK_SECONDS)


def _fetch(connection: Connection, query: Select) -> tuple[np.ndarray, np.ndarray]:
    """The first column, of whole numbers, and the others. A float holds any stored time exactly."""
    rows = chain.from_iterable(connection.execute(query).partitions(_PIECE))
    numbers = np.fromiter(chain.from_iterable(rows), float).reshape(-1, len(query.selected_columns))
    return numbers[:, 0].astype(np.int64), numbers[:, 1:]
