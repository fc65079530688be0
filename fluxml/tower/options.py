"""What is filled, and how."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fluxml.data.options import Names, Site
from fluxml.data.splits import Date
from fluxml.physics.ustar import MAX_THRESHOLD
from fluxml.settings import Settings
from fluxml.tower.fluxes import FLUXES, Flux

Fitted = Literal["residual", "boosting", "tcn", "weather_boosting", "weather_ann"]
Learner = Literal["pretrained"] | Fitted
PRESETS = {"reddyproc": {"method": "mds", "despike": "none", "ustar_method": "moving_point"}}


def _threshold(value: Any) -> Any:
    if value in ("auto", "none"):
        return value
    try:
        if 0 < float(value) <= MAX_THRESHOLD:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"write auto, none, or a threshold above 0 and up to {MAX_THRESHOLD:g} m/s")


def _targets(value: Any) -> str:
    parts = value if isinstance(value, list | tuple) else str(value).split(",")
    names = dict.fromkeys(str(part).strip().upper() for part in parts)
    if not names or names.keys() - FLUXES.keys():
        raise ValueError(f"write one or more of {', '.join(FLUXES)}, with commas between them")
    return ",".join(names)


class FillOptions(Settings):
    target: Annotated[str, BeforeValidator(_targets)] = "NEE"
    preset: Literal["reddyproc"] | None = None
    method: Literal["auto", "mds", "ml", "pretrained"] = "auto"
    despike: Literal["auto", "none"] = "auto"
    ustar: Annotated[Literal["auto", "none"] | float, BeforeValidator(_threshold)] = "auto"
    ustar_method: Literal["change_point", "moving_point"] = "change_point"
    unit: Literal["gC", "gCO2"] = "gC"
    start: Date | None = None
    end: Date | None = None  # inclusive
    year_start: int = Field(1, ge=1, le=12)  # a month
    extra_drivers: Names = []
    events: list[Date] = []  # harvests and cuts
    learners: list[Learner] = Field(["pretrained", "residual", "weather_ann"], min_length=1)
    params: dict[Fitted, dict[str, Any]] = {}
    weights: str | None = None  # from `fluxml pretrain`, in place of those that come with fluxml
    seed: int = Field(0, ge=0, lt=2**30)
    site: Site = Site()

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, values: Any) -> Any:
        return PRESETS.get(str(values.get("preset")), {}) | values if isinstance(values, dict) else values

    @property
    def targets(self) -> list[str]:
        return self.target.split(",")

    @property
    def flux(self) -> Flux:
        """Of settings for one flux."""
        return FLUXES[self.target]

    def of_flux(self, name: str) -> Self:
        """A threshold that is given is for the fluxes that need one, if any of them is among the targets."""
        spared = not FLUXES[name].filtered and any(FLUXES[each].filtered for each in self.targets)
        return self.model_copy(update={"target": name, "ustar": "none" if spared else self.ustar})
