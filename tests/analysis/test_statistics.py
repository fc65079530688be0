import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from fluxml.analysis.correlation import correlations
from fluxml.analysis.intervals import BOUNDS, LEVELS, Conformal, crps, pit
from fluxml.analysis.scores import losses, scores
from fluxml.analysis.significance import compare_losses
from fluxml.data.simulated._noise import red_noise


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.normal(10, 2, 200)
    p = y + rng.normal(0.5, 1, 200)
    found = scores(y, p)
    assert found["r2"] == pytest.approx(metrics.r2_score(y, p))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, p))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(y, p))
    assert found["mape"] == pytest.approx(100 * metrics.mean_absolute_percentage_error(y, p))
    assert found["pearson_r2"] == pytest.approx(stats.pearsonr(y, p)[0] ** 2)
    assert found["bias"] == pytest.approx(np.mean(p - y))


def test_scores_at_the_extremes_and_of_a_constant():
    found = scores(np.array([1.0, 5, 3]), np.array([1.5, 3, 3]))
    assert [found[key] for key in ("max_error", "min_error", "error_at_max", "error_at_min")] == [
        2,
        0,
        2,
        0.5,
    ]
    assert np.isnan(scores(np.full(3, 0.1), np.arange(3.0))["r2"])


def test_intervals_cover_new_rows_at_low_and_high_values():
    rng = np.random.default_rng(0)
    predicted = rng.uniform(1, 10, 20_000)
    observed, stratum, scale = predicted * rng.normal(1, 0.2, 20_000), np.zeros(20_000), np.ones(20_000)
    fitted = Conformal.fit(observed[::2], predicted[::2], stratum[::2], scale[::2], bins=6, skewed=False)
    lower, upper = fitted.quantiles(predicted, stratum, scale)[:, BOUNDS].T
    covered = ((lower <= observed) & (observed <= upper))[1::2]
    for part in (predicted[1::2] < 4, predicted[1::2] > 7):
        assert covered[part].mean() == pytest.approx(0.9, abs=0.02)


def test_skewed_errors_miss_equally_on_both_sides():
    observed = np.random.default_rng(0).exponential(size=20_000)
    predicted, stratum, scale = np.ones(20_000), np.zeros(20_000), np.ones(20_000)
    draws = Conformal.fit(observed, predicted, stratum, scale, bins=1, skewed=True).quantiles(
        predicted, stratum, scale
    )
    assert draws[0, BOUNDS] == pytest.approx(stats.expon.ppf([0.05, 0.95]), rel=0.06)
    assert stats.kstest(pit(draws, observed, np.random.default_rng(0)), "uniform").statistic < 0.02


def test_crps_agrees_with_the_gaussian_formula():
    y = np.array([0.0, 1.5])
    exact = y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - 1 / np.sqrt(np.pi)
    np.testing.assert_allclose(crps(np.tile(stats.norm.ppf(LEVELS), (2, 1)), y), exact, atol=0.002)


def test_the_bootstrap_finds_a_real_gap_and_not_autocorrelated_noise():
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(100):
        losses = pd.DataFrame({name: red_noise(rng, 2600, 10) ** 2 for name in ("a", "same")})
        table = compare_losses(losses.assign(poor=losses["a"] * 1.5), np.arange(2600), "a", True, 0)
        outcomes.append(table["outcome"])
    outcomes = pd.DataFrame(outcomes)
    assert (outcomes["poor"] == "worse").all()
    assert (outcomes["same"] == "within noise").mean() >= 0.9


@pytest.mark.parametrize("days", [1, 12, 60])
def test_equal_models_with_a_days_memory_seldom_differ_at_any_length(days):
    rng, steps = np.random.default_rng(days), 48 * days
    time = pd.date_range("2020", periods=steps, freq="30min").to_numpy()
    pairs = ({name: red_noise(rng, steps + 240, 48)[240:] ** 2 for name in "ab"} for _ in range(200))
    outcomes = [compare_losses(pd.DataFrame(pair), time, "a", True, 0)["outcome"]["b"] for pair in pairs]
    assert np.isin(outcomes, ["better", "worse"]).mean() <= 0.07


@pytest.mark.parametrize("score", ["rmse", "mape"])
def test_a_model_that_explodes_in_one_year_is_called_worse(score):
    rng, years = np.random.default_rng(0), pd.date_range("2012", periods=7, freq="YS").repeat(400).to_numpy()
    errors = pd.DataFrame(rng.normal(0, 2, (len(years), 2)), columns=["good", "wild"])
    errors.loc[:3, "wild"] = 3000
    each = errors.apply(lambda error: losses(np.full(len(years), 10.0), 10 + error.to_numpy(), score))
    table = compare_losses(each, years, "good", score == "rmse", 0, (errors**2).mean())
    assert table.loc["wild", "outcome"] == "worse"


def test_unrelated_series_with_memory_are_seldom_found_correlated():
    rng = np.random.default_rng(0)
    drivers = pd.DataFrame({number: red_noise(rng, 3000, 48) for number in range(100)})
    assert (correlations(drivers, red_noise(rng, 3000, 48))["Pearson p"] < 0.05).mean() <= 0.1


def test_correlations_skip_missing_pairs():
    y = np.arange(10.0)
    table = correlations(pd.DataFrame({"cube": np.where(y == 3, np.nan, y**3), "flat": 1.0}), y).set_index(
        "driver"
    )
    assert table.loc["cube", ["n", "Spearman", "Kendall"]].tolist() == pytest.approx([9, 1, 1])
    assert table.loc["cube", "Pearson"] < 0.95
    assert np.isnan(table.loc["flat", "Pearson"])
