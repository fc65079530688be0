"""What a sweep searches, what its trials' values depend on, and where its state lies."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from optuna.storages import BaseStorage

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.candidates import model_kinds
from fluxml.evaluation.preparation import Plan, PreparedStudy, plan_study
from fluxml.evaluation.study import Study
from fluxml.evaluation.trials import Trials, Turn, earlier_folds
from fluxml.execution.supply import uses_gpu
from fluxml.models import registry
from fluxml.sources.opening import Source, open_source
from fluxml.studies.spaces import bundled_space, load_space, models_in
from fluxml.studies.stored_sweeps import StoredSweep, stored_sweeps
from fluxml.studies.sweep_settings import SweepSettings, digest_of
from fluxml.tracking.store import SQLITE, sweep_folder, tracking_uri
from fluxml.tuning.portfolio import Portfolio
from fluxml.tuning.search import Sampler, Search, check_basis
from fluxml.tuning.space import SearchSpace

ALL = "all"
DATA = "the data's digest"


def searched(study: Study, model: str, file: Path | None) -> tuple[Study, dict[str, SearchSpace]]:
    """The study of the swept models beside their rivals, and the spaces: of quick baselines first, of networks last."""
    family = study.task_kind.family
    rivals = list(study.baselines)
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
    """A sweep that is ready to be held. `kept` names the stored settings that differ from today's defaults."""

    name: str
    plan: Plan
    turns: dict[int, Turn]
    spaces: dict[str, SearchSpace]
    settings: SweepSettings
    kept: list[str]
    stored: StoredSweep | None

    def basis(self, model: str, turn: int) -> dict[str, Any]:
        """What a search's values depend on. The settings stand in it by their digest."""
        setup = self.turns[turn].setup
        periods = setup.split.model_copy(update={"test_until": self.plan.folds[-1].split.test_until})
        sites = setup.source.sites
        return {
            "the model": model,
            DATA: setup.digest,
            "the site table's digest": None if sites.empty else digest_of(sites.to_json())[:16],
            "the key 'pooling'": "by_site" if setup.task.pools_by_site else None,
            "the inputs": list(self.turns[turn].defaults[model].inputs),
            "the split": periods.model_dump(mode="json", exclude_defaults=True),
            "the settings' digest": self.stored.basis.get("the settings' digest")
            if self.stored
            else digest_of(self.settings.values),
        }

    def trials(self, storage: BaseStorage, sampler: Sampler, timed: bool) -> Trials:
        """Each model has an Optuna study in each turn. Several models start from their defaults."""
        several = len(self.spaces) > 1
        searches = {}
        for number, turn in self.turns.items():
            for model, default in turn.defaults.items():
                suffix = f"/turn{number}" if number > 1 else ""
                searches[f"{model}{suffix}"] = Search(
                    storage,
                    f"{self.name}/{model}{suffix}" if several else f"{self.name}{suffix}",
                    self.spaces[model],
                    self.basis(model, number),
                    sampler,
                    turn.setup.study.seed,
                    model,
                    default.settings if several else None,
                    number,
                )
        portfolio = Portfolio(searches, timed)
        if not portfolio.is_begun:
            StoredSweep.keep(portfolio, self.name, self.settings, [fold.split for fold in self.plan.folds])
        return Trials(self.turns, portfolio)


def set_up_sweep(
    study: Study,
    model: str,
    space: Path | None,
    folds: int,
    name: str | None,
    data: Source,
    place: str | None,
) -> SweepSetup:
    """The sweep in `place` that this command began, with the settings that it began with, or else a new one.

    A sweep that is asked for by its `name` is refused if the command differs from the one that began it.
    """
    narrowed, spaces = searched(study, model, space)
    asked = SweepSettings.of(study, spaces, folds, models_in(space, list(spaces)), model.strip() != ALL)
    tables: dict[str, Table] = {}

    def read(study: Study) -> Table:
        key = study.model_dump_json(include={"data", "site"})
        if key not in tables:
            tables[key] = open_source(data, study.data, study.site, study.example)
        return tables[key]

    for stored in stored_sweeps(place, name, study, asked) if place else []:
        if name:
            return _resumed(stored, narrowed, asked, read)
        with suppress(InputError):
            return _resumed(stored, narrowed, asked, read)

    setup = _planned(name or "", narrowed, spaces, asked, read(study), None)
    models = f"{len(spaces)}-models" if len(spaces) > 1 else next(iter(spaces))[:30]
    digest = digest_of([setup.basis(each, 1) for each in spaces])
    return replace(setup, name=name or f"{study.name[:30]}-{models}-{digest[:8]}")


def _resumed(
    stored: StoredSweep, study: Study, asked: SweepSettings, read: Callable[[Study], Table]
) -> SweepSetup:
    check_basis(stored.name, *stored.settings.stated_with(asked))
    study, spaces = stored.settings.restore(study, asked)
    table = read(study)
    check_basis(stored.name, stored.basis, {DATA: table.digest()})
    setup = _planned(stored.name, study, spaces, stored.settings, table, stored)
    check_basis(stored.name, stored.basis, setup.basis(stored.basis["the model"], 1))
    return replace(setup, kept=stored.settings.differences(asked))


def _planned(
    name: str,
    study: Study,
    spaces: dict[str, SearchSpace],
    settings: SweepSettings,
    table: Table,
    stored: StoredSweep | None,
) -> SweepSetup:
    """Trials are judged on the first fold, whose validation rows no fold tests.

    Where months take turns, each turn's validation months are another's test months, so each searches by itself.
    """
    plan = plan_study(study, table, stored.settle if stored else None)
    plan = plan.changed(partial(_narrowed, models=spaces))
    turns = {}
    for number, setup in enumerate(plan.folds if plan.folds[0].split.months else plan.folds[:1], 1):
        defaults = dict(zip(spaces, setup.candidates, strict=False))
        turns[number] = Turn(setup, defaults, earlier_folds(setup, settings.values["--folds"] - 1))
    return SweepSetup(name, plan, turns, spaces, settings, [], stored)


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


def location(storage: str | None) -> str:
    if storage and storage.startswith(SQLITE):
        storage = f"{SQLITE}{Path(storage.removeprefix(SQLITE)).resolve()}"
    if storage == tracking_uri():
        raise InputError("--storage is MLflow's own store, whose tables collide with Optuna's. Give another.")
    return storage or str(sweep_folder())
