import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fluxml.analyses.instruments import Instruments
from fluxml.analyses.maps import Maps
from fluxml.analyses.transfer import OTHERS, Transfer
from fluxml.data.simulated import province, river
from fluxml.data.simulated.stations import simulate
from fluxml.data.splits import Role
from fluxml.errors import InputError
from fluxml.evaluation.fitting import silent
from fluxml.evaluation.preparation import plan_study
from fluxml.execution.executor import Executor
from fluxml.io.read import read_table
from fluxml.models.estimate.mea_elm import MeaElm
from fluxml.pipeline.predictor import Predictor
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from fluxml.tracking.store import connect
from tests.evaluation.fitted import fitted_state, results_of, setup_of
from tests.support import real_file

SMALL = {
    "models": ["mea_elm", "hargreaves"],
    "input_sets": {"full": ["TMAX", "TMIN", "SUNSHINE", "WS", "RH"], "temperature": ["TMAX", "TMIN"]},
    "variants.mea_elm.activation": ["sin", "hardlim"],
    "params.mea_elm": {"hidden": 16, "population": 20, "generations": 3, "rounds": 3, "fitness_rows": 300},
    "repeats": 2,
}


@pytest.fixture(scope="module")
def raw():
    return simulate(years=6).query("station in ['Coast', 'Plain', 'Hills']").reset_index(drop=True)


@pytest.fixture(scope="module")
def results(raw):
    return results_of("et0", raw, SMALL)


def test_the_study_runs_and_reports_its_evidence(raw, tmp_path):
    raw.to_csv("daily.csv", index=False)
    finished = run_study(load_study("et0", SMALL), ["daily.csv"], "out")
    assert json.loads((tmp_path / "out/summary.json").read_text())["best_model"] == "mea_elm/sin/full"
    figures = {path.stem for path in (tmp_path / "out/figures").iterdir()}
    assert {"instruments", "gpi", "evolution", "transfer", "trends", "course_of_the_year", "maps"} <= figures
    assert pd.read_csv("out/tables/gpi.csv")["model"][0] == "mea_elm/sin/full"
    assert len(pd.read_csv("out/tables/transfer.csv")) == 2 * (3 * 3 + 3)

    evolved, drawn, plain = pd.read_csv("out/tables/evolution.csv").to_dict("records")
    assert evolved["evaluations"] == drawn["evaluations"] > 100
    assert evolved["RMSE"] < min(drawn["RMSE"], plain["RMSE"])
    for search in ("evolution", "random"):
        history = connect().get_metric_history(
            finished.summary["run_id"], f"mea_elm.sin.full.{search}.best_fitness"
        )
        assert len(history) == 4


def test_test_rows_change_no_fitted_state(raw, results, tmp_path):
    changed = raw.copy()
    changed.loc[raw["date"] >= "2016", "tmax"] += 5
    other = results_of("et0", changed, SMALL)
    assert fitted_state(results, tmp_path / "a") == fitted_state(other, tmp_path / "b")
    assert not results.scores.equals(other.scores)


@pytest.mark.parametrize("label", ["mea_elm/sin/temperature", "hargreaves"])
def test_a_saved_model_needs_only_its_own_instruments(raw, results, label, tmp_path):
    replace(results.saved, best=label).predictor().save(tmp_path)
    bare = raw.loc[raw["date"] >= "2016", ["date", "station", "latitude", "tmax", "tmin"]]
    predicted = Predictor.load(tmp_path).predict_frame(bare)
    both = predicted.merge(results.scored_rows(label).astype({"series": str}), on=["time", "series"])
    assert len(both) > 1000
    np.testing.assert_allclose(both["predicted_x"], both["predicted_y"], atol=1e-9)


def test_the_fewest_instruments_are_named_for_each_accuracy(results):
    names = {"TMAX": "thermometer", "TMIN": "thermometer"}
    (section,) = Instruments(accuracies=[5, 0.25, 0.001], names=names).run(results, Executor(1), silent)
    advice = [point.split(": ")[1].removesuffix(" (test") for point in section.points]
    assert advice == ["no set is enough.", "thermometer, SUNSHINE, WS, RH", "thermometer"]


def test_transfer_fits_only_on_the_earlier_periods_of_its_sources(results):
    target_rows, folds = results.setup.target_rows, Transfer().folds(results.setup)
    for source, roles in folds:
        fitted, tested = (
            target_rows[np.isin(roles, [Role.TRAIN, Role.VALIDATION])],
            target_rows[roles == Role.TEST],
        )
        assert fitted["time"].max() < tested["time"].min()
        if source == OTHERS:
            assert set(fitted["series"]) == set(target_rows["series"]) - set(tested["series"])
        else:
            assert set(fitted["series"]) == {source}
    assert len(folds) == 6


def test_a_single_station_has_no_transfer_and_no_map(raw):
    single = results_of("et0", raw.query("station == 'Coast'"), SMALL | {"models": ["ridge"]})
    assert Transfer().run(single, Executor(1), silent) == Maps().run(single, Executor(1), silent) == []


def test_seasons_follow_the_hemisphere():
    assert Maps().periods(southern=True)["summer (Dec–Feb)"] == [12, 1, 2]
    assert Maps(growing_season=(11, 1)).periods(southern=True)["growing season (Nov–Jan)"] == [11, 12, 1]


@pytest.mark.parametrize("hidden", [20, 50])
def test_mea_beats_a_plain_elm_and_random_search_at_dutch_stations(hidden):
    study = load_study("et0", {"split.test_from": "2017-01-01"})
    problem = plan_study(study, read_table([real_file("et0/knmi_daily.csv.gz")])).folds[-1].problem
    x, y, roles = problem.x.current(), problem.y[:, 0], problem.roles[:, 0]
    train, test = roles == Role.TRAIN, roles == Role.TEST

    def fitted(seed, **settings):
        model = MeaElm(hidden=hidden, activation="sin", fitness_rows=1000, random_state=seed, **settings)
        error = model.fit(x[train], y[train]).predict(x[test]) - y[test]
        return np.sqrt(np.mean(error**2)), model.curves_

    errors = []
    for seed in range(5):
        evolved, curves = fitted(seed)
        drawn, _ = fitted(seed, evolve="random", evaluations=curves["evaluations"][-1])
        errors.append([evolved, drawn, fitted(seed, evolve="none")[0]])
    evolved, drawn, plain = np.mean(errors, axis=0)
    assert evolved < 0.6 * plain
    assert evolved < 0.85 * drawn


def test_the_paper_preset_has_fifteen_variants_without_extraterrestrial_radiation(raw):
    evolved = [c for c in setup_of("et0", raw, {"preset": "paper"}).candidates if c.model == "mea_elm"]
    assert len(evolved) == 15
    assert not any("RA" in candidate.inputs for candidate in evolved)


def test_transfer_serves_forecasts_too():
    crops = results_of("yield", province.simulate(), {"models": ["ridge"], "split.test_from": 2019})
    (section,) = Transfer(stations=2).run(crops, Executor(1), silent)
    assert list(section.tables[0].frame["cases"]) == [2, 2, 2]
    with pytest.raises(InputError, match="weights of its own"):
        Transfer().check(setup_of("river", river.simulate(days=300), {"horizon": 2, "history": 6}))
