"""The keys of a study file."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fluxml.data.options import DataOptions, Names, Site
from fluxml.data.splits import SplitOptions
from fluxml.settings import Settings

FORMAT_VERSION = 1


def _switched_on(value: Any) -> Any:
    """Names with their options. A list of names, `true` or nothing means defaults; `false` means off."""
    if isinstance(value, list):
        value = dict.fromkeys(map(str, value))
    if not isinstance(value, dict):
        return value
    return {name: {} if on is None or on is True else on for name, on in value.items() if on is not False}


Switches = Annotated[dict[str, dict[str, Any]], BeforeValidator(_switched_on)]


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
    signed: Names = ["level", "stage", "TA", "TS", "TMAX", "TMIN", "NEE", "LE", "H", "G", "NETRAD"]


FORECAST_DEFAULTS = {
    "models": ["lstm", "persistence", "trend", "ridge", "boosting"],
    "baselines": ["persistence", "ridge", "boosting"],
    "objective": "mae",
    "scores": ["mae", "rmse", "nse", "skill", "crps"],
    "analyses": ["leads"],
}
FORECAST_KEYS = ["horizon", "future_inputs", "layout", "forecast"]


class Registration(Settings):
    name: str | None = None
    champion: bool = False


class Study(Settings):
    format_version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    name: str = Field(min_length=1)
    task: Literal["estimate", "forecast"] = "estimate"
    target: Names = Field(min_length=1)
    inputs: Annotated[Names | Selection, BeforeValidator(_auto)] = Selection()
    input_sets: dict[str, Names] = {}
    extra_inputs: Names = []
    calendar: bool = False
    signed: Names = []
    history: int | None = Field(None, ge=1, le=100_000)
    horizon: int | None = Field(None, ge=1, le=1000)
    future_inputs: Names = []
    layout: Annotated[dict[str, str] | None, BeforeValidator(_chain)] = None
    forecast: ForecastOptions = ForecastOptions()

    models: Names = Field(["tcn", "ridge", "forest", "boosting", "blend"], min_length=1)
    baselines: Names = ["ridge", "boosting"]
    featured: str | None = None
    params: dict[str, dict[str, Any]] = {}
    variants: dict[str, dict[str, Annotated[list[Any], Field(min_length=1)]]] = {}
    repeats: int = Field(3, ge=1, le=1000)
    seed: int = Field(0, ge=0, lt=2**30)
    objective: Literal["rmse", "mae", "mape"] = "rmse"
    scores: Names = Field(["r2", "rmse", "mae", "bias"], min_length=1)

    data: DataOptions = DataOptions()
    example: str | None = None
    site: Site = Site()
    prepare: Switches = {}
    split: SplitOptions = SplitOptions()
    analyses: Switches = {"importance": {}, "correlation": {}, "courses": {}}
    registry: Registration = Registration()

    preset: str | None = None
    presets: dict[str, dict[str, Any]] = {}

    def is_signed(self, variable: str) -> bool:
        """Whether the variable may be negative even if it never was in training."""
        return variable.casefold() in map(str.casefold, [*self.signed, *self.forecast.signed])

    @model_validator(mode="before")
    @classmethod
    def _task_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        return FORECAST_DEFAULTS | values if values.get("task") == "forecast" else values

    @model_validator(mode="after")
    def _keys_fit_the_task(self) -> Self:
        unused = [key for key in FORECAST_KEYS if getattr(self, key) != Study.model_fields[key].default]
        unused += [score for score in self.scores if score == "skill"]
        if self.task == "estimate" and unused:
            raise ValueError(f"'{unused[0]}' belongs to forecasts. Remove it, or set 'task: forecast'")
        return self
