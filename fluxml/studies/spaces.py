"""Finding and reading the search space of a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fluxml.errors import InputError, suggest
from fluxml.models import registry
from fluxml.studies.loading import read_yaml
from fluxml.system.resources import bundled
from fluxml.tuning.space import SearchSpace


def bundled_space(task: str, model: str) -> Path:
    """The spaces of the task `estimate` lie at the top, and those of another task in its folder."""
    return bundled("search_spaces") / ("" if task == "estimate" else task) / f"{model}.yaml"


def models_in(file: Path | None, swept: Sequence[str]) -> list[str]:
    """The swept models whose spaces are in the user's file."""
    if file is None:
        return []
    return [model for model in swept if len(swept) == 1 or model in read_yaml(file)]


def load_space(
    task: str, model: str, base: Mapping[str, Any], file: str | Path | None = None, swept: Sequence[str] = ()
) -> SearchSpace:
    """The space in `file`, or else the model's own, checked against the model with the settings `base`.

    Where several models are `swept`, the file has a block for each whose own space is to be replaced.
    """
    kind = registry(task)[model]
    path = Path(file or bundled_space(task, model))
    if kind.combines:
        raise InputError(f"{model} combines other models, and cannot be swept. Sweep its members.")
    if not file and not path.exists():
        raise InputError(f"fluxml has no search space for {model}. Write one, and give it with --space FILE.")
    values = read_yaml(path)
    if file and len(swept) > 1:
        version = {key: values.pop(key) for key in values.keys() & {"format_version"}}
        for key, block in values.items():
            if key not in swept or not isinstance(block, dict):
                raise InputError(
                    f"For several models, {path} needs a block under each model's name, and '{key}' is none. "
                    f"{suggest(str(key), swept)}"
                )
        if model not in values:
            return load_space(task, model, base)
        values = version | values[model]
    try:
        space = SearchSpace.parse(values)
        space.check(kind, base)
    except InputError as error:
        raise InputError(f"{path} is no search space for {model}. {error}") from None
    return space
