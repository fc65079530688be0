"""A stored sweep goes on with the settings that it began with, whatever the defaults are now."""

import shutil
from pathlib import Path

import pytest
import yaml

from fluxml.errors import InputError
from fluxml.execution import Executor
from fluxml.models import registry
from fluxml.models.estimate.elm import Elm
from fluxml.pipeline.tasks import TASKS
from fluxml.studies import loading, spaces
from fluxml.studies.command import Context
from fluxml.studies.loading import load_study
from fluxml.studies.searching import search_and_compare
from fluxml.studies.sweep import SweepOptions, open_sweep
from fluxml.system.resources import bundled
from fluxml.tuning.space import SearchSpace

STORED = Path(__file__).with_name("stored_sweeps")
OWN = STORED / "study.yaml"
SMALL = {
    "history": 1,
    "inputs": ["a", "b"],
    "target": "y",
    "data.files": [str(STORED / "simulated_year.csv")],
}


def one_more_trial(study, keys=None, **options):
    options = SweepOptions.parse({"model": "elm", "storage": "sweeps"} | options)
    with open_sweep(load_study(study, keys), options) as sweep:
        list(sweep.trials.run(Executor(), 1, None, False))
        return sweep, sweep.trials.search.records()


def stored(release, prefix="year-elm"):
    shutil.copytree(STORED / release, "sweeps", dirs_exist_ok=True)
    return next((STORED / release).glob(f"{prefix}*")).stem


@pytest.fixture
def new_release(monkeypatch):
    """A function that changes a task's, a built-in study's, a model's and a search space's defaults."""

    def release():
        for folder in ("projects", "search_spaces"):
            shutil.copytree(bundled(folder), Path("release", folder))
        nee = Path("release/projects/nee/study.yaml")
        nee.write_text(
            yaml.safe_dump(
                yaml.safe_load(nee.read_text()) | {"calendar": False, "prepare": ["gaussian_fill"]}
            )
        )
        Path("release/search_spaces/elm.yaml").write_text("hidden: {choices: [1001, 1002]}")
        for module in (loading, spaces):
            monkeypatch.setattr(module, "bundled", lambda name: Path("release", name).absolute())
        monkeypatch.setattr(TASKS["estimate"], "defaults", {"objective": "mae"})
        monkeypatch.setitem(Elm.__init__.__kwdefaults__, "scaling", "none")

    return release


@pytest.mark.parametrize("named", [True, False])
def test_a_sweep_of_0_2_on_one_year_resumes_with_its_one_test_period(named):
    name = stored("0.2.0")
    options = SweepOptions(model="elm", trials=4, storage="sweeps", name=name if named else None)
    with open_sweep(load_study(OWN), options) as sweep:
        before = sweep.trials.search.records()
        swept = search_and_compare(sweep, Context(Executor()))
    assert (sweep.name, len(before), len(swept.trials)) == (name, 3, 4)
    assert swept.results.validation_losses["elm"] == pytest.approx(swept.trials["value"].min())
    assert swept.results.predictions()["time"].dt.month.min() == 10
    assert any("split.folds=1" in remark for remark in swept.extras.remarks)


@pytest.mark.parametrize(("model", "prefix"), [("elm", "year-elm"), ("elm,ridge", "year-2-models")])
def test_the_trials_of_0_3_are_the_first_turns_and_new_ones_go_to_the_others(model, prefix):
    stored("0.2.0")
    name = stored("0.3.0", prefix)
    for _ in range(2):
        sweep, records = one_more_trial(OWN, model=model)
    assert sweep.name == name
    assert [(record.number, record.turn) for record in records] == list(enumerate([1, 1, 1, 2, 3]))


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_a_sweep_of_an_earlier_release_keeps_the_defaults_of_its_day(release, new_release):
    name = stored(release)
    new_release()
    sweep, records = one_more_trial(OWN)
    assert (sweep.name, len(records), sweep.trials.setup.study.objective) == (name, 4, "rmse")
    assert sweep.trials.defaults["elm"].settings["scaling"] != "none"
    assert records[-1].point["hidden"] < 1000


@pytest.mark.parametrize("storage", ["sweeps", "sqlite:///state.db"])
def test_the_same_command_resumes_after_defaults_have_changed(storage, new_release):
    first, _ = one_more_trial("nee", SMALL, storage=storage)
    settings = first.trials.defaults["elm"].settings
    new_release()
    second, records = one_more_trial("nee", SMALL, storage=storage)
    study = second.trials.setup.study
    assert (second.name, len(records)) == (first.name, 2)
    assert (study.calendar, study.prepare, study.objective) == (True, {}, "rmse")
    assert second.trials.defaults["elm"].settings == settings
    assert records[-1].point["hidden"] < 1000
    assert {"calendar=true", 'objective="rmse"', "prepare.gaussian_fill=false"} <= set(second.kept)

    fresh, records = one_more_trial("nee", SMALL | {"seed": 1}, storage=storage)
    assert (len(records), fresh.trials.setup.study.objective) == (1, "mae")


@pytest.mark.parametrize(
    ("key", "value"), [("calendar", False), ("objective", "mae"), ("params.elm.scaling", "none")]
)
def test_a_key_that_the_user_sets_to_its_new_default_is_refused(key, value, new_release):
    one_more_trial("nee", SMALL, name="s")
    new_release()
    with pytest.raises(InputError, match=f"'{key}' has changed"):
        one_more_trial("nee", SMALL | {key: value}, name="s")


@pytest.mark.parametrize(("key", "value"), [("split.folds", 4), ("pooling", "by_site"), ("seed", 1)])
def test_a_key_that_the_user_sets_otherwise_refuses_a_sweep_of_0_2(key, value):
    name = stored("0.2.0")
    with pytest.raises(InputError, match=f"'{key}' has changed"):
        one_more_trial(OWN, {key: value}, name=name)
    assert len(one_more_trial(OWN, {key: value})[1]) == 1


def test_a_key_or_a_preset_that_the_user_leaves_out_is_a_change_too():
    for name, keys in [("seed", {"seed": 1}), ("preset", {"preset": "paper"})]:
        one_more_trial("nee", SMALL | keys, name=name)
        with pytest.raises(InputError, match=f"{name}'? has changed"):
            one_more_trial("nee", SMALL, name=name)


def test_all_means_the_models_that_it_meant_at_first(new_release):
    first, _ = one_more_trial("nee", SMALL, model="all")
    new_release()
    nee = Path("release/projects/nee/study.yaml")
    nee.write_text(yaml.safe_dump(yaml.safe_load(nee.read_text()) | {"models": ["elm", "ridge", "bp"]}))
    second, records = one_more_trial("nee", SMALL, model="all")
    assert (second.name, len(records)) == (first.name, 2)
    assert second.trials.setup.study.models == first.trials.setup.study.models


@pytest.mark.parametrize("family", ["estimate", "forecast"])
def test_every_bundled_space_is_restored_as_it_was_stored(family):
    models = [model for model in registry(family).names() if spaces.bundled_space(family, model).exists()]
    assert models
    for model in models:
        space = spaces.load_space(family, model, {})
        restored = SearchSpace.from_description(space.described())
        assert (restored.grid(), restored.fixed) == (space.grid(), space.fixed)
