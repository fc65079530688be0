"""Stations and readers, and the tokens by which they are known."""

import hashlib
import secrets
import unicodedata

from sqlalchemy import Connection, Engine, Table, insert, select, update
from sqlalchemy.exc import IntegrityError

from fluxml.errors import InputError
from fluxml.station import limits
from fluxml.store.database import writing
from fluxml.store.schema import readers, stations
from fluxml.store.stations import Station, all_stations


def check_name(name: str) -> None:
    """Of a station, a reader or a variable. Markup and formulas are fine: names are never run."""
    if (
        not 0 < len(name) <= limits.NAME_LENGTH
        or name != name.strip()
        or any(unicodedata.category(character) in ("Cc", "Cs") for character in name)
    ):
        raise InputError(
            f"{name[: limits.NAME_LENGTH]!r} cannot be a name. Use 1 to {limits.NAME_LENGTH} characters, "
            "with no control character and no space at either end."
        )


def add_station(engine: Engine, name: str, utc_offset: float = 0) -> str:
    """Returns the token, which writes and reads this station's data alone."""
    if not -12 <= utc_offset <= 14:
        raise InputError(f"The UTC offset cannot be {utc_offset}. Give hours from -12 to 14.")
    return _add(engine, stations, name, utc_offset=utc_offset, simulated=False)


def add_reader(engine: Engine, name: str) -> str:
    """Returns the token, which reads every station and writes none."""
    return _add(engine, readers, name)


def renew_token(engine: Engine, name: str, reader: bool = False) -> str:
    """Returns a new token. The old one stops working at once."""
    check_name(name)
    table = readers if reader else stations
    token = _new_token()
    with writing(engine) as connection:
        change = update(table).where(table.c.name == name).values(token_hash=_hashed(token))
        if not connection.execute(change).rowcount:
            raise InputError(f"'{name}' is not among the {table.name}. Leave out --renew to add it.")
    return token


def station_of(connection: Connection, token: str) -> Station | None:
    id = connection.scalar(select(stations.c.id).where(stations.c.token_hash == _hashed(token)))
    return next((station for station in all_stations(connection) if station.id == id), None)


def is_reader(connection: Connection, token: str) -> bool:
    return connection.scalar(select(readers.c.id).where(readers.c.token_hash == _hashed(token))) is not None


def _add(engine: Engine, table: Table, name: str, **fields: float) -> str:
    check_name(name)
    token = _new_token()
    try:
        with writing(engine) as connection:
            connection.execute(insert(table).values(name=name, token_hash=_hashed(token), **fields))
    except IntegrityError:
        raise InputError(
            f"'{name}' is already among the {table.name}. Choose another name, or add --renew to "
            "replace its token."
        ) from None
    return token


def _new_token() -> str:
    return f"fluxml_{secrets.token_urlsafe(32)}"


def _hashed(token: str) -> str:
    """A token is 256 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()
