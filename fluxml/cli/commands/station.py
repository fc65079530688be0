from datetime import datetime
from functools import partial
from typing import Annotated, Any

import typer

app = typer.Typer()
station = typer.Typer(no_args_is_help=True, help="Take readings from stations and show them live.")
app.add_typer(station, name="station")

DEFAULT_DATABASE = "stations.db"
Database = Annotated[
    str,
    typer.Option(metavar="URL", envvar="FLUXML_STATION_DB", help="A SQLite file, or a PostgreSQL URL."),
]


def _time(help: str) -> Any:
    return typer.Option(metavar="TIME", parser=datetime.fromisoformat, help=help)


@station.command()
def serve(
    db: Database = DEFAULT_DATABASE,
    host: Annotated[
        str, typer.Option(help="On any address but loopback, reading needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    model: Annotated[
        str | None, typer.Option(metavar="URI", help="Draw this model's estimate: models:/NAME@champion.")
    ] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Ask readers for a token on loopback too.")
    ] = False,
) -> None:
    """Serve the API and the live page."""
    from fluxml.station import server

    server.serve(db, host, port, model, private, partial(print, flush=True))


@station.command()
def add(
    name: str,
    db: Database = DEFAULT_DATABASE,
    utc_offset: Annotated[
        float | None,
        typer.Option(metavar="H", help="Hours that the station's clock is ahead of UTC. Default: 0."),
    ] = None,
    reader: Annotated[bool, typer.Option("--reader", help="Add a reader of all stations instead.")] = False,
    renew: Annotated[bool, typer.Option("--renew", help="Replace the token that NAME has.")] = False,
) -> None:
    """Add a station and print its token."""
    from fluxml.errors import InputError
    from fluxml.station.accounts import add_reader, add_station, renew_token
    from fluxml.store.database import open_store

    if utc_offset is not None and (reader or renew):
        raise InputError("Only a new station takes --utc-offset. Leave it out.")
    with open_store(db, create=not renew) as engine:
        if renew:
            token = renew_token(engine, name, reader)
        else:
            token = add_reader(engine, name) if reader else add_station(engine, name, utc_offset or 0)
    typer.echo(f"The token of {name}. It is stored hashed and cannot be shown again:", err=True)
    print(token)


@station.command()
def remove(
    name: str,
    db: Database = DEFAULT_DATABASE,
    start: Annotated[
        datetime | None, _time("Only the readings from this time on the station's clock.")
    ] = None,
    end: Annotated[datetime | None, _time("Only those before this time.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Remove a station with its readings, or a range of them."""
    from fluxml.station.ingest import remove_readings
    from fluxml.store.database import open_store

    what = f"the readings of {name} from {start or 'the first'} until {end or 'the last'}"
    what = what if start or end else f"the station {name} and all its readings"
    with open_store(db) as engine:
        if not yes:
            typer.confirm(f"Remove {what} for good?", abort=True)
        print(f"Removed {what}: {remove_readings(engine, name, start, end):,} values.")


@station.command()
def replay(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Default: a simulated station.")
    ] = None,
    token: Annotated[str, typer.Option(envvar="FLUXML_STATION_TOKEN", help="The station's token.")] = "",
    url: Annotated[str, typer.Option(help="The feed's address.")] = "http://127.0.0.1:8000",
    series: Annotated[str | None, typer.Option(help="Which station, if the file has several.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="data.KEY=VALUE", help="How to read the file, as in a study."),
    ] = None,
    batch: Annotated[int, typer.Option(min=1, max=10_000, help="Readings in a request.")] = 1000,
    pause: Annotated[float, typer.Option(min=0, max=86400, help="Seconds between requests.")] = 0,
    days: Annotated[float, typer.Option(min=0, max=3660, help="Simulated days before now.")] = 14,
    follow: Annotated[bool, typer.Option("--follow", help="Keep the simulated station running.")] = False,
) -> None:
    """Send a file's readings, or a simulated station's, to the feed."""
    from fluxml.station import replay as gateway

    if files:
        frames = iter([gateway.file_readings(files, gateway.data_options(assignments or []), series)])
    else:
        print("No file was named: sending a simulated station.", flush=True)
        frames = gateway.simulated_readings(days, follow)
    readings = new = known = 0
    try:
        for receipt in gateway.replay(frames, url, token, batch, pause, simulated=not files):
            readings += receipt.readings
            new += receipt.new
            known += receipt.known
    finally:
        print(f"{readings:,} readings were acknowledged: {new:,} values were new and {known:,} known.")
