"""The HTTP interface. Docstrings and descriptions here are the text of /docs."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import quote

import numpy as np
import pandas as pd
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from fluxml.errors import InputError
from fluxml.io.export import to_csv
from fluxml.io.variables.non_inputs import UNITS
from fluxml.station import limits
from fluxml.station.access import Readable, Writer, refuse_other_sites
from fluxml.station.batch import Refused, parse_batch
from fluxml.station.ingest import Receipt, store_batch
from fluxml.store.averages import is_direction
from fluxml.store.query import COVERAGE, MAX_STEP, Period, read_period
from fluxml.store.schema import BLOCK_SECONDS
from fluxml.store.stations import Station, channels_of, find_station

router = APIRouter(prefix="/api", dependencies=[Depends(refuse_other_sites)])

_READING = {
    "type": "object",
    "required": ["time"],
    "properties": {"time": {"type": "string", "description": "ISO 8601"}},
    "additionalProperties": {"type": ["number", "null"]},
}
_BATCH = {
    "schema": {"oneOf": [{"type": "array", "items": _READING, "maxItems": limits.BATCH_READINGS}, _READING]},
    "example": [{"time": "2025-06-30T12:00:00Z", "CO2": 415.2, "TA": 21.4, "RH": 58, "WS": 2.1, "WD": 240}],
}
Values = list[float | None]


class Latest(BaseModel):
    """A variable's newest value."""

    variable: str
    unit: str
    direction: bool
    time: datetime
    value: float


class Status(BaseModel):
    """A station. 'last_heard' is in UTC, and other times are on the station's clock."""

    name: str
    utc_offset: float
    simulated: bool
    last_heard: datetime | None
    silent_seconds: float | None
    latest: list[Latest]


class Series(BaseModel):
    """Values that line up with 'time'; null where a variable has none."""

    time: list[str]
    values: dict[str, Values]


class Estimate(BaseModel):
    """One target. 'beside' is the station's variable that measures it."""

    variable: str
    beside: str | None
    time: list[str]
    predicted: Values
    lower: Values
    upper: Values


class Estimates(BaseModel):
    """'note' describes the model, or says why it has no estimate. With 'forecast', the times follow the last reading."""

    note: str
    forecast: bool = False
    targets: list[Estimate] = []


class Refusal(BaseModel):
    """Why a request was refused. 'row' counts a batch's readings from 1."""

    detail: str
    row: int | None = None


@dataclass
class Range:
    """The parameters that all queries share."""

    visible: Readable
    name: Annotated[str, Query(alias="station", description="The station's name.")]
    start: Annotated[datetime | None, Query(description="The first time. Default: the earliest.")] = None
    end: Annotated[datetime | None, Query(description="The first time left out. Default: none.")] = None

    @property
    def station(self) -> Station:
        try:
            return find_station(self.visible, self.name)
        except InputError as unknown:
            raise HTTPException(404, str(unknown)) from None

    def read(self, request: Request, step: int, coverage: float) -> pd.DataFrame:
        with request.app.state.engine.connect() as connection:
            period = Period(self.start, self.end, step, coverage)
            return read_period(connection, self.station, period, limits.QUERY_VALUES)


Asked = Annotated[Range, Depends()]
Step = Annotated[int, Query(ge=0, le=MAX_STEP, description="Seconds to average over; 0 for no averaging.")]
Coverage = Annotated[
    float,
    Query(
        ge=0, le=1, description="The share of its usual values that a mean over more than 5 minutes needs."
    ),
]


def _refusals(reasons: dict[int, str]) -> dict:
    return {status: {"model": Refusal, "description": text} for status, text in reasons.items()}


_UNREAD = _refusals(
    {
        401: "A token is needed.",
        404: "There is no such station, or the token may not read it.",
        422: f"A parameter is wrong, or the range holds more than {limits.QUERY_VALUES:,} values.",
    }
)


@router.post(
    "/readings",
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _BATCH}}},
    responses=_refusals(
        {
            401: "The token is not a station's.",
            409: "A value differs from the one stored for its time.",
            413: f"There are more than {limits.BODY_BYTES:,} bytes or {limits.BATCH_READINGS:,} readings.",
            422: "A reading is faulty.",
            503: "The database did not commit. Send the batch again.",
        }
    ),
)
async def send_readings(
    request: Request,
    station: Writer,
    replace: Annotated[bool, Query(description="Let these values replace stored ones that differ.")] = False,
    simulated: Annotated[bool, Query(description="Mark the station's readings as simulated.")] = False,
) -> Receipt:
    """Store one reading, or a list of them, for the station whose bearer token is sent.

    The answer 200 means that all are committed; after a refusal, none is. Sending again is harmless.
    A time without a zone is on the station's clock.
    """
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > limits.BODY_BYTES:
            raise Refused(f"A body has at most {limits.BODY_BYTES:,} bytes. Split this batch.", status=413)
    batch = await run_in_threadpool(parse_batch, bytes(body), station)
    return await run_in_threadpool(store_batch, request.app.state.engine, station, batch, replace, simulated)


@router.get("/stations", responses={401: _UNREAD[401]})
def list_stations(request: Request, response: Response, visible: Readable) -> list[Status]:
    """Each station, with its latest values and when it was last heard."""
    response.headers["X-Started"] = request.app.state.started  # a restart may bring another model
    with request.app.state.engine.connect() as connection:
        channels = {station: channels_of(connection, station) for station in visible}
    now = datetime.now(UTC)
    return [
        Status(
            name=station.name,
            utc_offset=station.utc_offset,
            simulated=station.simulated,
            last_heard=station.last_heard,
            silent_seconds=(now - station.last_heard).total_seconds() if station.last_heard else None,
            latest=[
                Latest(
                    variable=channel.variable,
                    unit=UNITS.get(channel.variable.upper(), ""),
                    direction=is_direction(channel.variable),
                    time=channel.time,
                    value=channel.value,
                )
                for channel in channels[station]
            ],
        )
        for station in visible
    ]


@router.get("/series", responses=_UNREAD)
def chart_series(
    request: Request, asked: Asked, step: Step = BLOCK_SECONDS, coverage: Coverage = COVERAGE
) -> Series:
    """A range for a chart. A mean has its step's first instant; wind direction is averaged as a vector."""
    frame = asked.read(request, step, coverage)
    if len(frame) > limits.CHART_ROWS:
        raise InputError(
            f"A chart has at most {limits.CHART_ROWS:,} times, and this one would have {len(frame):,}. "
            "Shorten the range, or average over longer."
        )
    return Series(time=_stamps(frame.index), values={name: frame[name].tolist() for name in frame})


@router.get(
    "/readings.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}} | _UNREAD
)
def download_readings(
    request: Request, asked: Asked, step: Step = 0, coverage: Coverage = COVERAGE
) -> Response:
    """A range as CSV, a row a time: the columns are time, station and the variables."""
    frame = asked.read(request, step, coverage)
    frame.insert(0, "station", asked.name)
    frame.insert(0, "time", _stamps(frame.index))
    disposition = f"attachment; filename*=UTF-8''{quote(asked.name, safe='')}.csv"
    return Response(to_csv(frame), headers={"Content-Disposition": disposition}, media_type="text/csv")


@router.get("/estimates", responses=_UNREAD)
def model_estimates(request: Request, asked: Asked, step: Step = 0) -> Estimates:
    """The estimates and 90 % intervals of the model that the server was started with, or its forecast.

    Estimates are averaged over a step that is longer than the model's own.
    """
    model = request.app.state.model
    station = asked.station
    if model is None:
        return Estimates(note="")
    engine = request.app.state.engine
    forecast = model.predictor.task.family == "forecast"
    try:
        if forecast:
            found = model.forecast(engine, station, asked.visible, asked.end)
        else:
            found = model.estimate(engine, station, Period(asked.start, asked.end, step))
    except InputError as reason:
        return Estimates(note=f"{model.uri} has no estimate here. {reason}")
    targets = [
        Estimate(
            variable=variable,
            beside=beside,
            time=_stamps(pd.DatetimeIndex(rows["time"])),
            **{name: rows[name].tolist() for name in ("predicted", "lower", "upper")},
        )
        for variable, beside, rows in found
    ]
    return Estimates(note=model.description, forecast=forecast, targets=targets)


def _stamps(times: pd.DatetimeIndex) -> list[str]:
    """ISO 8601, with fractions of a second if any time has one."""
    return np.datetime_as_string(times.to_numpy(), "us" if times.microsecond.any() else "s").tolist()
