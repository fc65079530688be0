"""What every model must do, whoever wrote it and whatever its task."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from fluxml.data.simulated.river import simulate
from fluxml.data.windows import Windows
from fluxml.errors import InputError
from fluxml.models import registry
from fluxml.models.sequential import Sequential
from fluxml.models.storage import load_model, save_model
from tests.evaluation.fitted import setup_of

SMALL = {
    "estimate": {
        "epochs": 8,
        "channels": 16,
        "blocks": 3,
        "window": 8,
        "trees": 60,
        "generations": 3,
        "population": 12,
        "inner_epochs": 3,
        "rounds": 1,
    },
    "forecast": {"epochs": 2, "width": 4, "hidden": 6, "trees": 15, "learning_rate": 0.01},
}
ALL = [(task, name) for task in SMALL for name in registry(task).names()]
LEARNERS = [
    (task, name)
    for task, name in ALL
    if not (registry(task)[name].combines or registry(task)[name].fixed_inputs)
]
CASES = {f"{task}-{name}": (task, name, {}) for task, name in LEARNERS} | {
    "forecast-boosting": ("forecast", "boosting", {"learning_rate": 0.2}),
    "estimate-lstm-warm_up": ("estimate", "lstm", {"warm_up": 24, "chunk": 12, "dropout": 0.1}),
}
RULES = ("persistence", "mean", "trend")


def small(task, name, params):
    model = registry(task)[name]()
    if model.get_params().get("hidden") == "search":
        model.set_params(hidden=8)
    return model.set_params(**{k: v for k, v in SMALL[task].items() if k in model.get_params()} | params)


@cache
def samples(task):
    """A simulated river, or two series of 600 steps with some inputs missing; and where validation and test begin."""
    if task == "forecast":
        problem = setup_of(
            "river", simulate(days=700), {"horizon": 2, "history": 6, "target": "flow"}
        ).problem
        return problem.x, problem.y, 400, 500
    rng = np.random.default_rng(0)
    values = rng.normal(50, 10, (1200, 3)).astype(np.float32)
    y = 100 + values[:, 0] - 0.5 * values[:, 1] + rng.normal(size=1200)
    values[::37, 2] = np.nan
    return Windows(values, ("a", "b", "c"), np.tile(np.arange(600), 2), np.arange(1200), 48), y, 800, 1000


class Fitted(NamedTuple):
    case: tuple
    model: Any
    x: Any
    y: np.ndarray
    test: int


def fit(case):
    model, (x, y, validation, test) = small(*case), samples(case[0])
    held_out = model.view(x[validation:test]), y[validation:test]
    return Fitted(case, model.fit(model.view(x[:validation]), y[:validation], held_out), x, y, test)


def predict(model, x):
    return model.predict(model.view(x))


@cache
def fitted_once(name):
    return fit(CASES[name])


@pytest.fixture(params=CASES)
def fitted(request):
    return fitted_once(request.param)


@pytest.fixture(params=[name for name in CASES if name.startswith("estimate")])
def estimator(request):
    return fitted_once(request.param)


def test_learns_in_the_units_of_the_target(fitted):
    (task, name, _), model, x, y, test = fitted
    predicted = predict(model, x[test:])
    assert predicted.shape == y[test:].shape
    assert np.isfinite(predicted).all()
    if task == "estimate":
        assert np.mean((predicted - y[test:]) ** 2) < 0.35 * y.var()
    elif name not in RULES:
        assert np.nanmean(np.abs(predicted - y[test:])) < 0.85 * np.nanmean(np.abs(y[test:]))


def test_the_seed_decides_the_result(fitted):
    np.testing.assert_array_equal(predict(fit(fitted.case).model, fitted.x), predict(fitted.model, fitted.x))


def test_survives_saving_without_pickle(fitted, tmp_path):
    save_model(fitted.model, tmp_path / "model")
    loaded = load_model(type(fitted.model), tmp_path / "model")
    np.testing.assert_array_equal(predict(loaded, fitted.x), predict(fitted.model, fitted.x))


def test_a_sample_is_predicted_alike_in_any_company(fitted):
    alone, together = predict(fitted.model, fitted.x[550:551]), predict(fitted.model, fitted.x)[550:551]
    np.testing.assert_allclose(alone, together, rtol=1e-5, atol=1e-4)


def test_reads_neither_the_future_nor_another_series(estimator):
    x = estimator.x
    changed = x.values.copy()
    changed[:600] += 30
    changed[650:] += 30
    before, after = (predict(estimator.model, each) for each in (x, replace(x, values=changed)))
    np.testing.assert_allclose(after[600:650], before[600:650], rtol=1e-6)
    assert not np.allclose(after[650:], before[650:])


def test_a_prediction_needs_only_its_own_history(estimator):
    x = estimator.x
    alone = Windows(x.values[453:501], x.names, np.arange(48), np.array([47]), 48, np.arange(453, 501))
    np.testing.assert_allclose(predict(estimator.model, alone), predict(estimator.model, x)[500], rtol=1e-5)


def test_refits_on_more_rows_and_keeps_its_settings_and_curves(fitted):
    (_, name, _), model, x, y, test = fit(fitted.case)
    settings, curves, before = model.get_params(), model.curves_, predict(model, x)
    model.refit(model.view(x[:test]), y[:test])
    assert (model.get_params(), model.curves_) == (settings, curves)
    assert name in RULES or not np.array_equal(predict(model, x), before)


@pytest.mark.parametrize(("task", "name"), ALL)
def test_refuses_an_unknown_setting(task, name):
    with pytest.raises(InputError, match="Did you mean 'scaling'"):
        registry(task)[name].checked({"scalling": 1}, name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "name",
    [
        name
        for task, name in LEARNERS
        if task == "estimate" and not issubclass(registry(task)[name], Sequential)
    ],
)
def test_tabular_models_are_scikit_learn_estimators(name):
    check_estimator(small("estimate", name, {}))
