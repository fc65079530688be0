from pathlib import Path

import optuna
import pytest

from fluxml.errors import InputError
from fluxml.models import registry
from fluxml.studies.spaces import bundled_space, load_space
from fluxml.system.resources import bundled

TASKS = ["estimate", *(path.name for path in bundled("search_spaces").iterdir() if path.is_dir())]
MODELS = [(task, name) for task in TASKS for name in registry(task).names()]


def space_of(text, model="ann"):
    Path("space.yaml").write_text(text)
    return load_space("estimate", model, {}, "space.yaml")


def points(space, count=30):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    return [space.draw(study.ask()) for _ in range(count)]


@pytest.mark.parametrize(("task", "model"), MODELS)
def test_every_tunable_model_has_a_space_whose_points_it_takes(task, model):
    kind = registry(task)[model]
    if kind.combines or not set(kind().get_params(deep=False)) - {"random_state", "scaling"}:
        assert not bundled_space(task, model).exists()
        return
    space = load_space(task, model, {})
    assert len({str(kind(**space.params(kind, {}, point))) for point in points(space)}) > 1


def test_a_conditional_setting_is_drawn_only_where_it_applies():
    drawn = points(load_space("estimate", "ann", {}))
    assert {(p["schedule"], "patience" in p) for p in drawn} == {("constant", True), ("one_cycle", False)}


def test_the_grid_holds_each_combination_once():
    space = space_of(
        "schedule: {choices: [one_cycle, constant]}\n"
        "patience: {type: int, low: 2, high: 6, step: 4, when: {schedule: constant}}\n"
        "learning_rate: {type: float, low: 1e-3, high: 1e-1, log: true}"
    )
    schedules = [("one_cycle",), ("constant", 2), ("constant", 6)]
    assert [tuple(p.values()) for p in space.grid()] == [
        (*s, r) for s in schedules for r in (0.001, 0.01, 0.1)
    ]
    with pytest.raises(InputError, match="more than 100,000 points"):
        space_of("hidden: {type: int, low: 1, high: 1000000000000, step: 1}").grid()


def test_the_space_overrides_the_studys_settings():
    space = space_of("hidden: {choices: [4]}\nepochs: 2")
    params = space.params(registry("estimate")["ann"], {"epochs": 9, "batch_size": 32}, points(space)[0])
    assert (params["hidden"], params["epochs"], params["batch_size"]) == (4, 2, 32)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hiden: {type: int, low: 1, high: 5}", "Did you mean 'hidden'"),
        ("hidden: {type: int, low: 0, high: 5}", "'hidden' cannot be 0"),
        ("hidden: {type: float, low: 1, high: 5}", "'hidden' cannot be 2.27"),
        ("hidden: {type: int, low: 5, high: 1}", "In 'hidden': 'low' must be below"),
        ("hidden: {type: int, low: 1, high: 6, step: 2}", "'step' must lead"),
        ("hidden: {type: int, low: 1, hihg: 5}", "Did you mean 'high'"),
        ("hidden: {low: 1, high: 5}", "'type' of int or float"),
        ("weight_decay: {type: float, low: 0, high: 1, log: true}", "above zero"),
        ("schedule: {choices: [constant, cosine]}", "cannot be 'cosine'"),
        ("hidden: {choices: [1, 2], when: {schedule: constant}}", "must stand above it"),
        ("random_state: {choices: [1, 2]}", "Use the key 'seed'"),
        ("hidden: 3", "Nothing is searched"),
        ("format_version: 2", "reads 1"),
    ],
)
def test_a_bad_space_is_refused_with_its_file_and_cause(text, message):
    with pytest.raises(InputError, match=f"space.yaml is no search space for ann.*{message}"):
        space_of(text)
