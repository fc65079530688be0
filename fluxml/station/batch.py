"""From the body of a request to checked values."""

from dataclasses import dataclass
from datetime import UTC, datetime
from reprlib import repr as brief
from typing import Any

from pydantic_core import from_json

from fluxml.errors import InputError
from fluxml.io.text.numbers import MISSING_CODES
from fluxml.station import limits
from fluxml.station.accounts import check_name
from fluxml.store.stations import Station

RESERVED = ("time", "station", "series")  # columns of the download and of every table


class Refused(InputError):
    """A batch of which nothing was stored. `status` is HTTP's, and `row` counts from 1."""

    def __init__(self, reason: str, row: int | None = None, status: int = 422) -> None:
        super().__init__(f"Row {row}: {reason}" if row else reason)
        self.row = row
        self.status = status


@dataclass(frozen=True)
class Batch:
    """`values[variable][time]` is a value, and the first row that gave it."""

    readings: int
    values: dict[str, dict[int, tuple[float, int]]]


def parse_batch(body: bytes, station: Station) -> Batch:
    try:
        content = from_json(body)
    except ValueError as failure:
        raise Refused(f"The body is not JSON: {failure}. Send a list of readings.") from None
    return check_batch(content if isinstance(content, list) else [content], station)


def check_batch(readings: list[Any], station: Station) -> Batch:
    if len(readings) > limits.BATCH_READINGS:
        raise Refused(f"A batch has at most {limits.BATCH_READINGS:,} readings. Split this one.", status=413)
    plausible = range(station.ticks(limits.EARLIEST), station.ticks(datetime.now(UTC) + limits.CLOCK_AHEAD))
    batch = Batch(len(readings), {})
    for row, reading in enumerate(readings, 1):
        try:
            time = station.ticks(_time(reading))
            if time not in plausible:
                raise InputError(
                    f"{reading['time']} is before {limits.EARLIEST.year} or more than a day in the future. "
                    "Check the gateway's clock."
                )
            for variable, value in reading.items():
                if variable != "time" and value is not None and value not in MISSING_CODES:
                    _add(batch, variable, time, value, row)
        except InputError as fault:
            raise Refused(str(fault), row) from None
    return batch


def _time(reading: Any) -> datetime:
    if not isinstance(reading, dict) or "time" not in reading:
        raise InputError('This is no reading. Send {"time": "2025-06-30T12:00:00Z", "CO2": 415.2}.')
    try:
        return datetime.fromisoformat(reading["time"])
    except (TypeError, ValueError):
        raise InputError(f"{brief(reading['time'])} is not a time like 2025-06-30T12:00:00Z.") from None


def _add(batch: Batch, variable: str, time: int, value: Any, row: int) -> None:
    if variable not in batch.values:
        check_name(variable)
        if variable.casefold() in RESERVED:
            raise InputError(f"'{variable}' cannot be a variable. Leave it out: the token names the station.")
        batch.values[variable] = {}
    if type(value) not in (int, float) or not abs(value) <= limits.LARGEST_VALUE:
        raise InputError(
            f"'{variable}' is {brief(value)}. Send a number within ±{limits.LARGEST_VALUE:g}, or null."
        )
    earlier, its_row = batch.values[variable].setdefault(time, (float(value), row))
    if earlier != float(value):
        raise InputError(f"'{variable}' is {value}, but row {its_row} has {earlier} for that time. Send one.")
