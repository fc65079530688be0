"""Opening a station store, and bringing its schema up to date."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from fluxml.errors import InputError

VERSION_TABLE = "fluxml_version"
MIGRATIONS = Path(__file__).parent / "migrations"
WAIT_SECONDS = 30  # for another writer, or for a server to answer
_CREATION_LOCK = 0x666C7578  # any number that all fluxml processes share
_DRIVERS = {"sqlite": "sqlite", "postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}


def database_url(address: str | Path | URL) -> URL:
    """A SQLite file's path or a database's URL. No message repeats a URL, which may hold a password."""
    if not isinstance(address, URL) and "://" not in str(address):
        return URL.create("sqlite", database=str(Path(address).expanduser()))
    try:
        url = make_url(address if isinstance(address, URL) else str(address))
        url = url.set(drivername=_DRIVERS[url.drivername.partition("+")[0]])
    except (ArgumentError, KeyError, ValueError):
        url = None
    # An unescaped @ in a password would send its tail out as a host's name.
    if url is None or (url.drivername != "sqlite" and "@" in f"{url.host}{url.database}"):
        raise InputError(
            "The database's address is not understood. Give a SQLite file's path, or "
            "postgresql://USER@HOST:PORT/DATABASE with the password in PGPASSWORD."
        )
    if url.drivername == "sqlite" and url.database in (None, "", ":memory:"):
        raise InputError("A SQLite store needs a file. Give its path, such as stations.db.")
    return url


def shown(url: URL) -> str:
    """The address without its credentials and options."""
    if url.drivername == "sqlite":
        return str(url.database)
    return str(URL.create("postgresql", host=url.host, port=url.port, database=url.database))


@contextmanager
def open_store(address: str | Path | URL, create: bool = False) -> Iterator[Engine]:
    """The store at the newest schema version. With `create`, an absent or empty database becomes one."""
    url = database_url(address)
    if url.drivername == "sqlite" and not create and not Path(str(url.database)).is_file():
        raise InputError(f"There is no station store at {shown(url)}. 'fluxml station add NAME' makes one.")
    engine = _sqlite(url) if url.drivername == "sqlite" else _postgresql(url)
    try:
        try:
            _migrate(engine, create)
        except DBAPIError as failure:
            reason = " ".join(str(failure.orig).split())
            raise InputError(f"{shown(url)} cannot be opened: {reason}. Check the address.") from None
        yield engine
    finally:
        engine.dispose()


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """A transaction that is on disk when the block has ended."""
    with engine.connect().execution_options(writing=True) as connection, connection.begin():
        yield connection


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def make_durable(driver: Any, record: Any) -> None:
        driver.execute("PRAGMA synchronous = FULL")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that first reads and then writes fails at once if it has not taken the lock.
        writes = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _postgresql(url: URL) -> Engine:
    url = url.set(query={"connect_timeout": str(WAIT_SECONDS), **url.query})
    try:
        return create_engine(url, pool_pre_ping=True)
    except ModuleNotFoundError:
        raise InputError("PostgreSQL needs its driver. Install 'psycopg[binary]'.") from None


def _migrate(engine: Engine, create: bool) -> None:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    newest, *older = (script.revision for script in ScriptDirectory.from_config(config).walk_revisions())
    with engine.connect() as connection:
        version = _version(connection, create)
    if version == newest:
        return
    if version is not None and version not in older:
        raise InputError(
            f"{shown(engine.url)} has schema version {version}, and this fluxml reads up to {newest}. "
            "Upgrade fluxml."
        )
    with writing(engine) as connection:
        if engine.name == "postgresql":
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_CREATION_LOCK})")
        config.attributes["connection"] = connection
        command.upgrade(config, newest)
    if engine.name == "sqlite":  # so that readers and the writer do not wait for each other
        with closing(engine.raw_connection()) as driver:
            driver.cursor().execute("PRAGMA journal_mode = WAL")


def _version(connection: Connection, may_be_empty: bool) -> str | None:
    tables = inspect(connection).get_table_names()
    if VERSION_TABLE in tables:
        return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if tables or not may_be_empty:
        raise InputError(
            f"{shown(connection.engine.url)} is not a station store. Name the database that "
            "'fluxml station add' used, or give that command an empty one."
        )
    return None
