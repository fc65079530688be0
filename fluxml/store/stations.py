"""Which stations a store has, and what each has sent."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Column, Connection, ScalarSelect, select

from fluxml.errors import InputError, suggest
from fluxml.store.schema import channels, readings, stations

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Channel:
    """A variable of a station, with its newest reading."""

    id: int
    variable: str
    time: datetime
    value: float


@dataclass(frozen=True)
class Station:
    id: int
    name: str
    utc_offset: float
    simulated: bool
    last_heard: datetime | None

    def ticks(self, time: datetime) -> int:
        """A time as it is stored. One without a zone is already on the station's clock."""
        if time.tzinfo is None:
            return (time - EPOCH) // MICROSECOND
        return (time - EPOCH.replace(tzinfo=UTC) + timedelta(hours=self.utc_offset)) // MICROSECOND


def time_of(ticks: int) -> datetime:
    return EPOCH + ticks * MICROSECOND


def all_stations(connection: Connection) -> list[Station]:
    return [
        Station(
            row.id,
            row.name,
            row.utc_offset,
            row.simulated,
            row.last_heard and time_of(row.last_heard).replace(tzinfo=UTC),
        )
        for row in connection.execute(select(stations).order_by(stations.c.id))
    ]


def find_station(among: list[Station], name: str) -> Station:
    named = {station.name: station for station in among}
    if name not in named:
        remedy = suggest(name, named) if named else "Add one with 'fluxml station add NAME'."
        raise InputError(f"There is no station called '{name}'. {remedy}")
    return named[name]


def channels_of(connection: Connection, station: Station) -> list[Channel]:
    query = (
        select(channels.c.id, channels.c.variable, _newest(readings.c.time), _newest(readings.c.value))
        .where(channels.c.station_id == station.id)
        .order_by(channels.c.id)
    )
    return [Channel(id, name, time_of(time), value) for id, name, time, value in connection.execute(query)]


def _newest(column: Column) -> ScalarSelect:
    rows = select(column).where(readings.c.channel_id == channels.c.id)
    return rows.order_by(readings.c.block.desc(), readings.c.time.desc()).limit(1).scalar_subquery()
