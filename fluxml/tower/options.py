"""What is filled, and how."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fluxml.data.options import Names, Site
from fluxml.data.splits import Date
from fluxml.physics.ustar import MAX_THRESHOLD
from fluxml.settings import Settings

Learner = Literal["boosting", "tcn", "weather_boosting", "weather_ann"]


def _threshold(value: Any) -> Any:
    if value in ("auto", "none"):
        return value
    try:
        if 0 < float(value) <= MAX_THRESHOLD:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"write auto, none, or a threshold above 0 and up to {MAX_THRESHOLD:g} m/s")


class FillOptions(Settings):
    target: Literal["NEE", "LE", "H"] = "NEE"
    method: Literal["auto", "mds", "ml"] = "auto"
    ustar: Annotated[Literal["auto", "none"] | float, BeforeValidator(_threshold)] = "auto"
    unit: Literal["gC", "gCO2"] = "gC"
    start: Date | None = None
    end: Date | None = None  # inclusive
    extra_drivers: Names = []
    learners: list[Learner] = Field(["boosting", "tcn", "weather_boosting", "weather_ann"], min_length=1)
    params: dict[Learner, dict[str, Any]] = {}
    seed: int = Field(0, ge=0, lt=2**30)
    site: Site = Site()
