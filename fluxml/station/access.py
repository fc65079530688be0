"""Who may write and who may read."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBasic, HTTPBasicCredentials, HTTPBearer

from fluxml.station.accounts import is_reader, station_of
from fluxml.store.stations import Station, all_stations
from fluxml.system.hosts import is_loopback

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Basic = Annotated[HTTPBasicCredentials | None, Depends(HTTPBasic(auto_error=False))]


def writer(request: Request, bearer: Bearer) -> Station:
    """The token alone says whose readings these are. A browser never sends a bearer token unasked."""
    with request.app.state.engine.connect() as connection:
        station = bearer and station_of(connection, bearer.credentials)
    if not station:
        raise HTTPException(
            401,
            "Send the token that 'fluxml station add' printed, as 'Authorization: Bearer TOKEN'.",
            {"WWW-Authenticate": "Bearer"},
        )
    return station


def readable(request: Request, bearer: Bearer, basic: Basic) -> list[Station]:
    """The stations that this request may read."""
    token = ""
    if bearer:
        token = bearer.credentials
    elif basic:
        token = basic.password
    with request.app.state.engine.connect() as connection:
        if _is_local(request) or is_reader(connection, token):
            return all_stations(connection)
        if station := station_of(connection, token):
            return [station]
    raise HTTPException(
        401,
        "Reading needs a token, as the password or as a bearer token. "
        "'fluxml station add NAME --reader' prints one.",
        {"WWW-Authenticate": 'Basic realm="fluxml stations"'},
    )


def refuse_other_sites(request: Request) -> None:
    """Another page in the user's browser may link to ours, but not call the API."""
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise HTTPException(403, "Other web pages may not call this API. Open the address directly.")


def _is_local(request: Request) -> bool:
    """Not so if a proxy passed it on, or if a foreign name was pointed at this machine."""
    return (
        not request.app.state.private
        and is_loopback(request.url.hostname)
        and not any(header in request.headers for header in _PROXY_HEADERS)
    )


Writer = Annotated[Station, Depends(writer)]
Readable = Annotated[list[Station], Depends(readable)]
