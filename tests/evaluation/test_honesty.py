"""The rules of honest evaluation."""

import numpy as np
import pandas as pd
import pytest

from fluxml.data.splits import Role
from fluxml.errors import InputError
from fluxml.evaluation.fitting import scored_mask
from fluxml.report.sections.verdict import verdict
from tests.evaluation.fitted import fitted_state, results_of, setup_of
from tests.support import SMALL_NEE

SETTINGS = SMALL_NEE | {"split.validation_from": "2021-05-28", "split.test_from": "2021-06-08"}


def test_test_rows_change_no_fitted_state(tower, tmp_path):
    settings = SETTINGS | {"inputs": {"select": 4}}
    changed = tower.copy()
    late = tower["TIMESTAMP_START"] >= 202106080000
    changed.loc[late, "FC":] = tower.loc[late, "FC":].to_numpy()[::-1]
    first, second = (results_of("nee", raw, settings) for raw in (tower, changed))
    assert fitted_state(first, tmp_path / "a") == fitted_state(second, tmp_path / "b")
    assert not first.scores.equals(second.scores)


def test_filled_targets_are_neither_trained_on_nor_scored(tower):
    filled = np.arange(len(tower)) % 3 == 0
    raw = tower.rename(columns={"FC": "NEE"}).assign(NEE_QC=filled.astype(int))
    first = results_of("nee", raw, SETTINGS)
    second = results_of("nee", raw.assign(NEE=raw["NEE"].mask(filled, 40)), SETTINGS)
    pd.testing.assert_frame_equal(first.scores, second.scores)


def test_what_is_computed_from_the_target_is_never_an_input(tower):
    leaks = {
        "GPP_PI_F": 3 - tower["FC"].clip(upper=3),
        "RECO": tower["FC"].clip(lower=0),
        "twin": tower["FC"],
    }
    raw = tower.assign(**leaks).mask(
        tower["FC"].eq(-9999).to_numpy()[:, None] & np.isin([*tower, *leaks], list(leaks))
    )
    assert not set(leaks) & set(setup_of("nee", raw, {"inputs": {"select": 20}}).task.inputs)
    with pytest.raises(InputError, match="computed from it"):
        setup_of("nee", raw, {"inputs": ["TA", "RECO"]})


def test_all_models_are_scored_on_the_same_complete_rows_and_the_rest_apart(tower):
    tower.loc[2700:2750, "RH"] = -9999
    results = results_of("nee", tower, SETTINGS)
    test = tower[(tower["TIMESTAMP_START"] >= 202106080000) & (tower["FC"] != -9999)]
    complete = (test[["LE", "H", "RH", "TA", "NETRAD"]] != -9999).all(axis=1)
    counts = results.scores.groupby("split")["n"].unique()
    assert (list(counts["test"]), list(counts["test_missing_inputs"])) == (
        [complete.sum()],
        [(~complete).sum()],
    )
    assert results.predictions()["predicted"].notna().all()


def test_rows_on_both_sides_of_a_hole_are_not_neighbours(tower):
    predictor = results_of("nee", tower, SETTINGS | {"models": ["tcn"]}).predictor()
    holed = tower.drop(index=range(1000, 1020))
    changed = holed.assign(LE=holed["LE"].mask(holed.index < 1000, 300))
    before, after = (predictor.predict_frame(raw)["predicted"].to_numpy() for raw in (holed, changed))
    np.testing.assert_array_equal(after[1000:], before[1000:])
    assert after[999] != before[999]


def test_a_comparison_holds_baselines_and_says_when_the_published_model_loses(tower):
    results = results_of(
        "nee", tower, SETTINGS | {"models": ["tcn", "elm"], "params.tcn.learning_rate": 1e-6}
    )
    assert {"ridge", "boosting"} <= set(results.scored)
    assert any(sentence.startswith("The published method, tcn, loses to") for sentence in verdict(results))


def test_the_blend_is_not_judged_on_rows_that_set_its_weights(tower):
    results = results_of("nee", tower, SETTINGS | {"models": ["elm", "ridge", "boosting", "blend"]})
    blend = results.scored["blend"].fit
    in_sample = sum(weight * results.scored[label].fit.mean for label, weight in blend.weights.items())
    test, validation = (
        scored_mask(results.target_rows, Role.TEST),
        scored_mask(results.target_rows, Role.VALIDATION),
    )
    np.testing.assert_allclose(blend.mean[test], in_sample[test])
    assert not np.allclose(blend.mean[validation], in_sample[validation])


def test_the_final_model_has_seen_the_validation_rows(tower):
    results = results_of("nee", tower, SETTINGS | {"models": ["ridge"]})
    target_rows = results.setup.target_rows
    seen = target_rows["observed"][
        scored_mask(target_rows, Role.TRAIN) | scored_mask(target_rows, Role.VALIDATION)
    ]
    assert results.predictor().members[0].ensemble.first.y_centre_ == pytest.approx(seen.mean())


def test_the_same_seed_gives_the_same_result_and_another_seed_another(tower):
    first, again, other = (
        results_of("nee", tower, SETTINGS | {"seed": seed}).predictions() for seed in (1, 1, 5)
    )
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert not first.equals(other)
