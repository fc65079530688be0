"""What every estimating model must do, whoever wrote it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from fluxml.data.windows import Windows
from fluxml.errors import InputError
from fluxml.models import registry
from fluxml.models.sequential import Sequential
from fluxml.models.storage import load_model, save_model

MODELS = registry("estimate")
LEARNERS = [name for name in MODELS.names() if not (MODELS[name].combines or MODELS[name].fixed_inputs)]
SMALL = {
    "epochs": 8,
    "channels": 16,
    "blocks": 3,
    "window": 8,
    "trees": 60,
    "generations": 3,
    "population": 12,
    "inner_epochs": 3,
    "rounds": 1,
}


def small(name, **params):
    model = MODELS[name]()
    if model.get_params().get("hidden") == "search":
        model.set_params(hidden=8)
    return model.set_params(
        **{key: value for key, value in SMALL.items() if key in model.get_params()}, **params
    )


@pytest.fixture(scope="module")
def data():
    """Two series of 600 steps, with some inputs missing."""
    rng = np.random.default_rng(0)
    values = rng.normal(50, 10, (1200, 3)).astype(np.float32)
    y = 100 + values[:, 0] - 0.5 * values[:, 1] + rng.normal(size=1200)
    values[::37, 2] = np.nan
    return Windows(values, ("a", "b", "c"), np.tile(np.arange(600), 2), np.arange(1200), 48), y


def fit(model, data):
    x, y = data
    return model.fit(model.view(x[:800]), y[:800], (model.view(x[800:1000]), y[800:1000]))


def predict(model, x):
    return model.predict(model.view(x))


@pytest.fixture(scope="module", params=LEARNERS)
def fitted(request, data):
    return request.param, fit(small(request.param), data)


def test_learns_in_the_units_of_the_target(fitted, data):
    x, y = data
    assert np.mean((predict(fitted[1], x[1000:]) - y[1000:]) ** 2) < 0.35 * y.var()


def test_the_seed_decides_the_result(fitted, data):
    name, model = fitted
    np.testing.assert_array_equal(predict(fit(small(name), data), data[0]), predict(model, data[0]))


def test_survives_saving_without_pickle(fitted, data, tmp_path):
    name, model = fitted
    save_model(model, tmp_path / "model")
    loaded = load_model(MODELS[name], tmp_path / "model")
    np.testing.assert_array_equal(predict(loaded, data[0]), predict(model, data[0]))


def test_reads_neither_the_future_nor_another_series(fitted, data):
    x = data[0]
    changed = x.values.copy()
    changed[:600] += 30
    changed[650:] += 30
    before, after = (predict(fitted[1], samples) for samples in (x, replace(x, values=changed)))
    np.testing.assert_allclose(after[600:650], before[600:650], rtol=1e-6)
    assert not np.allclose(after[650:], before[650:])


def test_a_prediction_needs_only_its_own_history(fitted, data):
    x = data[0]
    alone = Windows(x.values[453:501], x.names, np.arange(48), np.array([47]), 48)
    np.testing.assert_allclose(predict(fitted[1], alone), predict(fitted[1], x)[500], rtol=1e-5)


def test_refits_on_more_rows_and_keeps_its_settings_and_curves(fitted, data):
    model = fit(small(fitted[0]), data)
    settings, curves, before = model.get_params(), model.curves_, predict(model, data[0])
    model.refit(model.view(data[0][:1000]), data[1][:1000])
    assert (model.get_params(), model.curves_) == (settings, curves)
    assert not np.array_equal(predict(model, data[0]), before)


@pytest.mark.parametrize("name", MODELS.names())
def test_refuses_an_unknown_setting(name):
    with pytest.raises(InputError, match="Did you mean 'scaling'"):
        MODELS[name].checked({"scalling": 1}, name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", [name for name in LEARNERS if not issubclass(MODELS[name], Sequential)])
def test_tabular_models_are_scikit_learn_estimators(name):
    check_estimator(small(name))
