"""The keys of a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fluxml.data.options import DataOptions, Names, Site
from fluxml.data.splits import SplitOptions
from fluxml.pipeline.options import TaskOptions
from fluxml.pipeline.task import Task
from fluxml.pipeline.tasks import TASKS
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


FORECAST_KEYS = ["horizon", "future_inputs", "layout", "forecast"]


class Registration(Settings):
    name: str | None = None
    champion: bool = False
    refit: bool | None = None  # on all rows; None: where months were held out, or `champion` is set


class Study(TaskOptions):
    format_version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    name: str = Field(min_length=1)
    task: str = "estimate"

    models: Names = Field(["tcn", "ridge", "forest", "boosting", "blend"], min_length=1)
    baselines: Names = ["ridge", "boosting"]
    featured: str | None = None
    params: dict[str, dict[str, Any]] = {}
    variants: dict[str, dict[str, Annotated[list[Any], Field(min_length=1)]]] = {}
    repeats: int = Field(3, ge=1, le=1000)
    objective: Literal["rmse", "mae", "mape"] = "rmse"
    scores: Names = Field(["r2", "rmse", "mae", "bias"], min_length=1)

    data: DataOptions = DataOptions()
    example: str | None = None
    site: Site = Site()
    prepare: Switches = {}
    split: SplitOptions = SplitOptions()
    analyses: Switches = {"importance": {}, "effects": {}, "courses": {}}
    registry: Registration = Registration()

    preset: str | None = None
    presets: dict[str, dict[str, Any]] = {}

    @property
    def task_kind(self) -> type[Task]:
        return TASKS[self.task]

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A model that is moved from station to station must not know its station."""
        analyses = _switched_on(values.get("analyses"))
        moved = {"pooling": "plain"} if isinstance(analyses, dict) and "transfer" in analyses else {}
        return TASKS[str(values.get("task", "estimate"))].defaults | moved | values

    @model_validator(mode="after")
    def _keys_fit_the_task(self) -> Self:
        unused = [key for key in FORECAST_KEYS if getattr(self, key) != Study.model_fields[key].default]
        if "skill" in self.scores:
            unused.append("skill")
        if self.task_kind.family != "forecast" and unused:
            raise ValueError(f"'{unused[0]}' belongs to forecasts. Remove it, or set 'task: forecast'")
        if self.task_kind.family == "forecast" and self.follow_drift:
            raise ValueError("'follow_drift' belongs to estimates: a forecast starts from the latest values")
        return self
