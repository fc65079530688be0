"""The base of every block of settings, with errors that name the key."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from fluxml.errors import InputError, suggest


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Validate `values`; `prefix` is the dotted key under which the user wrote them."""
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            raise InputError(explain(failure, cls, prefix)) from None

    def changed(self, values: Mapping[str, Any], prefix: str) -> Self:
        """A copy with some keys set anew."""
        if not isinstance(values, Mapping):
            raise InputError(f"'{prefix}' takes keys, as in {prefix}.KEY=VALUE.")
        return self.parse(self.model_dump() | dict(values), prefix)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Turn `dotted.key=YAML value` texts into overrides."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes KEY=VALUE, such as repeats=5, not '{assignment}'.")
        try:
            overrides[key.strip()] = yaml.safe_load(text)
        except (ValueError, yaml.YAMLError) as failure:
            raise InputError(f"The value in --set {assignment} is not valid YAML: {failure}") from None
    return overrides


def nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys, such as `site.latitude`, as blocks within blocks."""
    values: dict[str, Any] = {}
    for key, value in dotted.items():
        *parents, last = key.split(".")
        block = values
        for parent in parents:
            block[parent] = dict(block[parent]) if isinstance(block.get(parent), dict) else {}
            block = block[parent]
        block[last] = value
    return values


def explain(failure: ValidationError, model: type[BaseModel], prefix: str) -> str:
    """One sentence on the most telling fault. A union reports a fault for each of its branches."""
    error = max(failure.errors(), key=lambda e: (e["type"] == "extra_forbidden", len(e["loc"])))
    path = [prefix] if prefix else []
    block: type[BaseModel] | None = model
    for part in map(str, error["loc"]):
        if block is None:
            break
        if part in block.model_fields:
            path.append(part)
            block = _block_in(block.model_fields[part].annotation)
    if error["type"] == "extra_forbidden" and block is not None:
        word = str(error["loc"][-1])
        return f"Unknown key '{'.'.join([*path, word])}'. {suggest(word, block.model_fields)}"
    key = ".".join(path)
    reason = error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        return f"The key '{key}' is required."
    return f"'{key}' cannot be {error['input']!r}: {reason}." if key != prefix else f"{reason}."


def _block_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_block_in, get_args(annotation))), None)
