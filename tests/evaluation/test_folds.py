"""Several test periods in turn."""

import numpy as np
import pandas as pd
import pytest

from fluxml.data.simulated import province
from fluxml.data.simulated.tower import simulate
from fluxml.data.splits import Role
from fluxml.errors import InputError
from fluxml.report.sections.verdict import verdict
from tests.evaluation.fitted import fitted_state, results_of
from tests.support import SMALL_NEE

SETTINGS = SMALL_NEE | {
    "inputs": {"select": 3, "among": ["LE", "H", "NETRAD", "TA", "RH"]},
    "models": ["ann", "ridge", "blend"],
    "repeats": 1,
    "history": 8,
    "prepare.ustar": True,
}


def years(count):
    raw = simulate(days=365 * count)
    return raw.assign(time=pd.to_datetime(raw["TIMESTAMP_START"].astype(str), format="%Y%m%d%H%M"))


def run(raw, **keys):
    return results_of("nee", raw.drop(columns="time"), SETTINGS | keys)


def periods(fold, role):
    return fold.setup.target_rows["time"][fold.setup.target_rows["role"] == role]


@pytest.mark.parametrize(("count", "keys"), [(1, {}), (4, {"split.folds": 2})], ids=["months", "years"])
def test_a_folds_test_rows_change_nothing_fitted_for_it(count, keys, tmp_path):
    raw = years(count)
    first = run(raw, **keys)
    fold = first.folds[1]
    tested = raw["time"].dt.to_period("M").isin(periods(fold, Role.TEST).dt.to_period("M").unique())
    changed, columns = raw.copy(), list(raw.loc[:, "FC":].columns.drop("time"))
    changed.loc[tested, columns] = raw.loc[tested, columns].to_numpy()[::-1]
    second = run(changed, **keys)
    assert fitted_state(first, tmp_path / "a", 1) == fitted_state(second, tmp_path / "b", 1)
    assert not fold.winner.scores.equals(second.folds[1].winner.scores)


def test_one_year_is_tested_in_every_month_with_a_buffer_and_refitted_on_all():
    results = run(years(1))
    tested = results.predictions().query("model == 'ridge'")
    assert tested["time"].is_unique
    assert (tested.groupby(tested["time"].dt.month)["fold"].nunique() == 1).sum() == 12
    for fold in results.folds:
        gaps = np.subtract.outer(
            *(periods(fold, r).dt.floor("D").unique().to_numpy() for r in (Role.TRAIN, Role.TEST))
        )
        assert np.abs(gaps).min() > pd.Timedelta(days=3)
    assert "month" in " ".join(verdict(results))
    assert not (results.final.setup.target_rows["role"] == Role.TEST).any()


def test_annual_records_roll_over_their_last_years():
    results = results_of("yield", province.simulate(), {"models": ["ridge", "persistence"]})
    assert len(results.folds) == 5
    for fold in results.folds:
        assert periods(fold, Role.TRAIN).max() < periods(fold, Role.VALIDATION).min()
        assert periods(fold, Role.VALIDATION).max() < periods(fold, Role.TEST).min()
    assert results.predictions().groupby("time")["fold"].nunique().eq(1).all()
    assert "in turn" in " ".join(verdict(results))


def test_the_registered_model_can_be_refitted_on_all_rows():
    raw = years(3)
    tested, refitted = (run(raw, models=["ridge"], **{"registry.refit": each}) for each in (False, True))
    pd.testing.assert_frame_equal(tested.scores, refitted.scores)
    last_year = raw[raw["time"].dt.year == 2023].drop(columns="time")
    before, after = (each.predictor().predict_frame(last_year)["predicted"] for each in (tested, refitted))
    assert not before.equals(after)


def test_more_folds_than_the_record_holds_are_refused():
    with pytest.raises(InputError, match="folds"):
        results_of("yield", province.simulate(), {"models": ["ridge"], "split.folds": 500})
