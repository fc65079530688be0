"""What a sweep searches, what its trials' values depend on, and where its state lies."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from optuna.storages import BaseStorage

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.candidates import Candidate, model_kinds
from fluxml.evaluation.preparation import Plan, PreparedStudy, plan_study
from fluxml.evaluation.study import Study
from fluxml.execution.supply import uses_gpu
from fluxml.models import registry
from fluxml.studies.spaces import bundled_space, load_space
from fluxml.tracking.store import SQLITE, sweep_folder, tracking_uri
from fluxml.tuning.search import Sampler, Search
from fluxml.tuning.space import SearchSpace

ALL = "all"
# The study keys that no trial's value depends on, and that may therefore change when a sweep is resumed.
INCIDENTAL = {
    *("format_version", "name", "models", "baselines", "featured", "params", "variants", "repeats", "scores"),
    *("example", "analyses", "registry", "preset", "presets", "pooling"),
}


def searched(study: Study, model: str, file: Path | None) -> tuple[Study, dict[str, SearchSpace]]:
    """The study of the swept models beside their rivals, and the spaces: of quick baselines first, of networks last."""
    family, rivals = study.task_kind.family, list(study.baselines)
    kinds = registry(family)
    names = list(dict.fromkeys(name.strip() for name in model.split(",")))
    if names == [ALL]:
        plain = [name for name in study.models if not kinds[name].combines]
        names = [name for name in plain if bundled_space(family, name).exists()]
        rivals += [name for name in plain if name not in names]
        if not names:
            raise InputError(
                "fluxml has a search space for none of the study's models. Name one, with --space FILE."
            )
    names.sort(key=lambda name: (uses_gpu(kinds[name], {}), not kinds[name].baseline, name))
    variants = {name: grid for name, grid in study.variants.items() if name not in names}
    models = [*names, *rivals, *(["blend"] if len(names) > 1 else [])]
    study = study.model_copy(update={"models": models, "variants": variants, "featured": None})
    model_kinds(study)
    return study, {name: load_space(family, name, study.params.get(name, {}), file, names) for name in names}


@dataclass(frozen=True)
class SweepSetup:
    """`bases` has, for each swept model, all that its trials' values depend on."""

    plan: Plan
    spaces: dict[str, SearchSpace]
    defaults: dict[str, Candidate]
    bases: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, study: Study, spaces: dict[str, SearchSpace], table: Table, folds: int) -> Self:
        plan = plan_study(study, table)
        if plan.folds[0].split.months:  # the months that one turn is tuned on are the next turn's test months
            plan = replace(plan, folds=plan.folds[:1])
        plan = plan.changed(partial(_narrowed, models=spaces))
        defaults = dict(zip(spaces, plan.folds[0].candidates, strict=False))
        shared: dict[str, Any] = {"the list of models": list(spaces)} if len(spaces) > 1 else {}
        shared |= {"--folds": folds} if folds > 1 else {}
        return cls(
            plan, spaces, defaults, {k: shared | _basis(plan, defaults[k], v) for k, v in spaces.items()}
        )

    @property
    def name(self) -> str:
        """One that the same data and settings give again."""
        (model, basis), *others = self.bases.items()
        digest = hashlib.sha256(
            json.dumps(self.bases if others else basis, sort_keys=True).encode()
        ).hexdigest()
        models = f"{len(self.bases)}-models" if others else model[:30]
        return f"{self.plan.folds[0].study.name[:30]}-{models}-{digest[:8]}"

    def searches(self, storage: BaseStorage, name: str, sampler: Sampler) -> dict[str, Search]:
        """Several models have an Optuna study each, and start from their defaults."""
        several, seed, found = len(self.spaces) > 1, self.plan.folds[0].study.seed, {}
        for model, default in self.defaults.items():
            start = default.settings if several else None
            own = f"{name}/{model}" if several else name
            found[model] = Search(
                storage, own, self.spaces[model], self.bases[model], sampler, seed, model, start
            )
        return found


def _narrowed(setup: PreparedStudy, models: Collection[str]) -> PreparedStudy:
    """The defaults come first. Of several input sets, the sweep and its rivals use the largest."""
    defaults = [
        max((each for each in setup.candidates if each.model == model), key=lambda each: len(each.inputs))
        for model in models
    ]
    used = defaults[0].input_set
    rivals = [each for each in setup.candidates if each.model not in models]
    rivals = [each for each in rivals if not used or each.input_set in ("", used)]
    return replace(
        setup, candidates=[*(replace(each, label=f"{each.model}/default") for each in defaults), *rivals]
    )


def _basis(plan: Plan, default: Candidate, space: SearchSpace) -> dict[str, Any]:
    """Trials are judged on the first fold, whose validation rows no fold tests."""
    setup = plan.folds[0]
    study = setup.study.model_dump(mode="json", exclude=INCIDENTAL, exclude_defaults=True)
    reading = {key: value for key, value in study.pop("data", {}).items() if key not in ("files", "sites")}
    if split := {key: value for key, value in study.pop("split", {}).items() if key != "folds"}:
        study["split"] = split
    periods = setup.split.model_copy(update={"test_until": plan.folds[-1].split.test_until})
    sites = hashlib.sha256(setup.source.sites.to_json().encode()).hexdigest()[:16]
    return {
        "the model": default.model,
        **{f"the key 'data.{key}'": value for key, value in reading.items()},
        "the data's digest": setup.digest,
        **({} if setup.source.sites.empty else {"the site table's digest": sites}),
        **({"the key 'pooling'": "by_site"} if getattr(setup.task, "pool", None) else {}),
        **{f"'{name}' in the space": value for name, value in space.described().items()},
        **{f"the key '{key}'": value for key, value in study.items()},
        **{f"'params.{default.model}.{k}'": v for k, v in default.params.items() if k != "device"},
        "the inputs": list(default.inputs),
        "the split": periods.model_dump(mode="json", exclude_defaults=True),
    }


def location(storage: str | None) -> str:
    if storage and storage.startswith(SQLITE):
        storage = f"{SQLITE}{Path(storage.removeprefix(SQLITE)).resolve()}"
    if storage == tracking_uri():
        raise InputError("--storage is MLflow's own store, whose tables collide with Optuna's. Give another.")
    return storage or str(sweep_folder())
