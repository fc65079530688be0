"""The models of a study, spelled out over their variants and input sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from fluxml.errors import InputError
from fluxml.evaluation.study import Study
from fluxml.models import registry
from fluxml.models.base import Model
from fluxml.pipeline.trial import Trial

STACK = 10  # the most repeats that train together


@dataclass(frozen=True)
class Candidate:
    """One row of the score table."""

    label: str
    model: str
    kind: type[Model]
    params: dict[str, Any]
    inputs: tuple[str, ...]
    input_set: str = ""

    @property
    def settings(self) -> dict[str, Any]:
        """`params`, and the model's defaults for the rest."""
        return self.kind(**self.params).get_params(deep=False)

    def trials(self, study: Study) -> list[Trial]:
        repeats = study.repeats if self.kind.stochastic else 1
        seeds = range(study.seed, study.seed + repeats)
        size = STACK if self.kind.stacks_with(self.params) else 1
        groups = [tuple(seeds[first : first + size]) for first in range(0, len(seeds), size)]
        return [Trial(self.model, self.inputs, group, self.params) for group in groups]


def model_kinds(study: Study) -> dict[str, type[Model]]:
    """The study's models, joined by its baselines if they would be compared or blended without one."""
    models = registry(study.task_kind.family)
    for name, params in study.params.items():
        _checked(models[name], params, f"params.{name}")
    for name, grid in study.variants.items():
        for key, values in grid.items():
            for value in values:
                _checked(models[name], {key: value}, f"variants.{name}")
    kinds = {name: models[name] for name in study.models}
    compared = len(kinds) > 1 or any(kind.combines for kind in kinds.values())
    if compared and not any(kind.baseline for kind in kinds.values()):
        kinds |= {name: models[name] for name in study.baselines}
    if all(kind.combines for kind in kinds.values()):
        raise InputError("A blend needs other models to combine. Add some to 'models'.")
    return kinds


def spell_out(study: Study, input_sets: Mapping[str, list[str]]) -> list[Candidate]:
    """`input_sets` has the single key "" in a study with one list of inputs."""
    candidates = []
    for name, kind in model_kinds(study).items():
        grid = study.variants.get(name, {})
        sets = {"": list(kind.fixed_inputs)} if kind.fixed_inputs or kind.combines else input_sets
        for values, (set_name, inputs) in product(product(*grid.values()), sets.items()):
            params = _checked(kind, study.params.get(name, {}) | dict(zip(grid, values, strict=True)), name)
            label = "/".join(filter(None, [name, *map(str, values), set_name]))
            candidates.append(Candidate(label, name, kind, params, tuple(inputs), set_name))
    return candidates


def _checked(kind: type[Model], params: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    if "random_state" in params:
        raise InputError(f"'{prefix}.random_state' is set by the study. Use the key 'seed'.")
    return kind.checked(params, prefix)
