"""What a study may say about its files and its site."""

import json
from pathlib import PurePath
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from fluxml.settings import Settings


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | dict) else value


def _mark(value: Any) -> Any:
    """A bare comma is not valid YAML, so the marks have names too."""
    return {"comma": ",", "point": "."}.get(value, value) if isinstance(value, str) else value


def _rows(value: Any) -> Any:
    """A site table is a file's path, or its rows. A data frame becomes the latter."""
    if hasattr(value, "to_json"):
        return json.loads(value.reset_index(drop=not any(value.index.names)).to_json(orient="records"))
    return str(value) if isinstance(value, PurePath) else value


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("write a zone's name, such as Europe/Berlin") from None
    return name


def part_of_a_day(text: str) -> str:
    """Intervals then never straddle midnight, where the periods of a split begin."""
    if not 0 < seconds_in(text) <= 86400 or 86400 % seconds_in(text):
        raise ValueError("write a step that divides a day, such as 30s, 5min, 1h or 1d")
    return text


def seconds_in(text: str) -> int:
    """Zero, unless it is a length of whole seconds."""
    try:
        seconds = pd.Timedelta(text.replace("d", "D") if text.endswith("d") else text).total_seconds()
    except ValueError:
        return 0
    return int(seconds) if seconds % 1 == 0 else 0


Names = Annotated[list[str], BeforeValidator(_listed)]


class DataOptions(Settings):
    files: Names = []
    sites: Annotated[str | list[dict[str, Any]] | None, BeforeValidator(_rows)] = None
    format: Annotated[list[str | dict[str, Any]], BeforeValidator(_listed)] = []
    step: Literal["auto"] | Annotated[str, AfterValidator(part_of_a_day)] | None = None
    columns: dict[str, str] = {}
    units: dict[str, str] = {}
    series: Names | None = None
    max_flag: int | None = Field(None, ge=0)  # the worst turbulence flag that is kept
    max_fill_flag: int = Field(0, ge=0)  # the worst gap-filling flag that counts as measured
    time: Names | None = Field(None, min_length=1, max_length=6)
    day_first: bool | None = None
    stamp: Literal["start", "middle", "end"] | None = None
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    overlaps: Literal["refuse", "first", "last"] = "refuse"
    missing: Annotated[list[float], BeforeValidator(_listed)] = []
    decimal: Annotated[Literal[".", ","], BeforeValidator(_mark)] | None = None
    encoding: str | None = None


class Site(Settings):
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    utc_offset: float | None = Field(None, ge=-12, le=14)
    elevation: float | None = Field(None, ge=-500, le=9000)
