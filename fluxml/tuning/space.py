"""Search spaces: which of a model's settings are tried, and over which values."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
import optuna
from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from fluxml.errors import InputError
from fluxml.models.base import Model
from fluxml.settings import Settings

FORMAT_VERSION = 1
GRID_LIMIT = 100_000

Scalar = bool | int | float | str | None
Values = Annotated[
    list[Scalar], BeforeValidator(lambda v: v if isinstance(v, list) else [v]), Field(min_length=1)
]


class Dimension(Settings):
    """One setting's values. It is searched only where the settings in `when` have one of the listed values."""

    type: Literal["int", "float", "categorical"] = "categorical"
    choices: Values | None = None
    low: FiniteFloat = 0
    high: FiniteFloat = 0
    log: bool = False
    step: Annotated[FiniteFloat, Field(gt=0)] | None = None
    points: int = Field(3, ge=2, le=GRID_LIMIT)  # in a grid, for a range without a step
    when: dict[str, Values] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = self.model_fields_set - {"type", "when"}
        if self.type == "categorical":
            if given != {"choices"} or not self.choices:
                raise ValueError("give 'choices' alone, or a 'type' of int or float with 'low' and 'high'")
            return self
        if "choices" in given or not {"low", "high"} <= given:
            raise ValueError("a range takes 'low' and 'high', and no 'choices'")
        if self.low >= self.high:
            raise ValueError("'low' must be below 'high'")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("a log range must lie above zero, and takes no 'step'")
        if self.type == "int" and any(value % 1 for value in (self.low, self.high, self.step or 1)):
            raise ValueError("an int range takes whole numbers")
        steps = (self.high - self.low) / (self.step or 1)
        if self.step and abs(steps - round(steps)) > 1e-9:
            raise ValueError("'step' must lead from 'low' to 'high'")
        return self

    def applies(self, point: Mapping[str, Any]) -> bool:
        return all(name in point and point[name] in values for name, values in self.when.items())

    def draw(self, trial: optuna.Trial, name: str) -> Scalar:
        if self.choices:
            return trial.suggest_categorical(name, self.choices)
        if self.type == "int":
            return trial.suggest_int(
                name, int(self.low), int(self.high), step=int(self.step or 1), log=self.log
            )
        return trial.suggest_float(name, self.low, self.high, step=self.step, log=self.log)

    def near(self, value: Any, shift: float) -> Scalar:
        """The allowed value `shift` of the range away from `value`, or from the middle if that is no number."""
        if self.choices:
            at = self.choices.index(value) if value in self.choices else 0
            return self.choices[(at + round(shift * len(self.choices))) % len(self.choices)]
        scale, back = (math.log, math.exp) if self.log else (float, float)
        low = scale(self.low)
        high = scale(self.high)
        known = isinstance(value, int | float)
        middle = scale(min(max(value, self.low), self.high)) if known else (low + high) / 2
        found = back(middle + shift * (high - low))
        if step := self.step or (self.type == "int"):
            found = self.low + step * round((found - self.low) / step)
        found = min(max(float(f"{found:.12g}"), self.low), self.high)
        return int(found) if self.type == "int" else found

    def extremes(self) -> list[Any]:
        """The values that decide whether the model accepts all of them."""
        return self.choices or [int(v) if self.type == "int" else v for v in (self.low, self.high)]

    def grid(self) -> list[Any]:
        if self.choices:
            return self.choices
        count = round((self.high - self.low) / self.step) + 1 if self.step else self.points
        values = (np.geomspace if self.log else np.linspace)(self.low, self.high, min(count, GRID_LIMIT + 1))
        return list(dict.fromkeys(round(v) if self.type == "int" else float(f"{v:.12g}") for v in values))


@dataclass(frozen=True)
class SearchSpace:
    """A *point* gives a value to each dimension that applies."""

    dimensions: dict[str, Dimension]
    fixed: dict[str, Any]

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """A mapping is a dimension; any other value fixes its setting."""
        values = dict(values)
        if (version := values.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise InputError(f"It has format_version {version}, and this fluxml reads {FORMAT_VERSION}.")
        dimensions: dict[str, Dimension] = {}
        fixed = {}
        for key, value in values.items():
            name = str(key)
            if not isinstance(value, dict):
                fixed[name] = value
                continue
            try:
                dimension = Dimension.parse(value)
            except InputError as error:
                raise InputError(f"In '{name}': {error}") from None
            for other, wanted in dimension.when.items():
                choices = dimensions[other].choices if other in dimensions else None
                if not choices or any(value not in choices for value in wanted):
                    raise InputError(
                        f"'{name}' depends on {other} being in {wanted}. These must be among the "
                        f"'choices' of {other}, which must stand above it."
                    )
            dimensions[name] = dimension
        if not dimensions:
            raise InputError("Nothing is searched. Give a setting a range, or 'choices'.")
        return cls(dimensions, fixed)

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> Self:
        """The inverse of `described`, which leaves out an end of a range that is zero."""
        values = {}
        for name, value in described.items():
            is_range = isinstance(value, dict) and "choices" not in value
            values[name] = {"low": 0, "high": 0} | value if is_range else value
        return cls.parse(values)

    def check(self, kind: type[Model], base: Mapping[str, Any]) -> None:
        """Refuse a setting that the model lacks, or a value that it does not take."""
        if "random_state" in self.dimensions | self.fixed:
            raise InputError("'random_state' is set by the study. Use the key 'seed'.")
        for name, dimension in self.dimensions.items():
            probes = dimension.extremes()
            if dimension.type == "float" and not dimension.step:  # whole ends would pass for a count
                probes = [*probes, dimension.low + (dimension.high - dimension.low) / np.pi]
            for value in probes if not dimension.step else [*probes, dimension.low + dimension.step]:
                self.params(kind, base, {name: value})

    def params(self, kind: type[Model], base: Mapping[str, Any], point: Mapping[str, Any]) -> dict[str, Any]:
        """The model's settings at a point. What the space does not name comes from `base`."""
        return kind.checked({**base, **self.fixed, **point}, "")

    def draw(self, trial: optuna.Trial) -> dict[str, Any]:
        point: dict[str, Any] = {}
        for name, dimension in self.dimensions.items():
            if dimension.applies(point):
                point[name] = dimension.draw(trial, name)
        return point

    def within(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The point of a model's settings, whose values may lie outside the ranges."""
        point: dict[str, Any] = {}
        for name, dimension in self.dimensions.items():
            if dimension.applies(point):
                point[name] = settings[name]
        return point

    def near(self, point: Mapping[str, Any], rng: np.random.Generator, reach: float) -> dict[str, Any]:
        """A value for each dimension, at a random distance of about `reach` of its range from the point's."""
        return {k: each.near(point.get(k), reach * rng.normal()) for k, each in self.dimensions.items()}

    def grid(self) -> list[dict[str, Any]]:
        points: list[dict[str, Any]] = [{}]
        for name, dimension in self.dimensions.items():
            points = list(_extended(points, name, dimension))
        return points

    def described(self) -> dict[str, Any]:
        """The space as plain values, without the keys that have their defaults."""
        return self.fixed | {k: v.model_dump(exclude_defaults=True) for k, v in self.dimensions.items()}


def _extended(points: list[dict[str, Any]], name: str, dimension: Dimension) -> Iterator[dict[str, Any]]:
    values = dimension.grid()
    if sum(len(values) if dimension.applies(point) else 1 for point in points) > GRID_LIMIT:
        raise InputError(
            f"The grid has more than {GRID_LIMIT:,} points. Thin the space, or use --sampler random."
        )
    for point in points:
        yield from (point | {name: value} for value in values) if dimension.applies(point) else [point]
