"""The keys of a study that pose its task."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fluxml.data.options import Names
from fluxml.settings import Settings


class Selection(Settings):
    """A request to choose the inputs by random-forest importance."""

    select: int = Field(8, ge=1)
    among: Names | None = None
    exclude: Names = []


def _auto(value: Any) -> Any:
    return {} if value in ("auto", "select") else value


def _chain(value: Any) -> Any:
    """A list of stations is one river, upstream first."""
    return dict(pairwise(value)) if isinstance(value, list) else value


class ForecastOptions(Settings):
    network: bool = False  # forecast the stations together; implied by a layout
    ratios: bool = False  # work on logarithms of positive variables, for series that grow
    fill: Literal["none", "linear", "noise"] = "linear"
    outliers: float | None = Field(None, gt=0)  # the fences' distance from the quartiles, in IQRs
    # Level, trend and weather. None: for annual series with weather known ahead.
    anomalies: bool | None = None
    signed: Names = ["level", "stage", "TA", "TS", "TMAX", "TMIN", "NEE", "LE", "H", "G", "NETRAD"]


class TaskOptions(Settings):
    target: Names = Field(min_length=1)
    inputs: Annotated[Names | Selection, BeforeValidator(_auto)] = Selection()
    input_sets: dict[str, Names] = {}
    extra_inputs: Names = []
    calendar: bool = False
    follow_drift: bool = False
    signed: Names = []
    pooling: Literal["by_site", "plain"] = "by_site"
    history: int | None = Field(None, ge=1, le=100_000)
    horizon: int | None = Field(None, ge=1, le=1000)
    future_inputs: Names = []
    layout: Annotated[dict[str, str] | None, BeforeValidator(_chain)] = None
    forecast: ForecastOptions = ForecastOptions()
    task_options: dict[str, Any] = {}  # for a task from another package
    seed: int = Field(0, ge=0, lt=2**30)

    @property
    def is_network(self) -> bool:
        return bool(self.forecast.network or self.layout)

    def is_signed(self, variable: str) -> bool:
        """Whether the variable may be negative even if it never was in training."""
        return variable.casefold() in map(str.casefold, [*self.signed, *self.forecast.signed])
