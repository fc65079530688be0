"""What a study may say about its files and its site."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from fluxml.settings import Settings


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed)]


class DataOptions(Settings):
    files: Names = []
    columns: dict[str, str] = {}
    units: dict[str, str] = {}
    series: Names | None = None
    max_flag: int | None = Field(None, ge=0)


class Site(Settings):
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    utc_offset: float | None = Field(None, ge=-12, le=14)
    elevation: float | None = Field(None, ge=-500, le=9000)
