import numpy as np
import pytest
from scipy import stats

from fluxml.analysis.distributions import exceedance, mixture, quantile_at
from fluxml.analysis.floods import peak_errors, reliability, warning_scores
from fluxml.analysis.intervals import LEVELS


@pytest.mark.parametrize("level", [0.001, 0.01, 0.05, 0.5, 0.92, 0.99, 0.999])
def test_quantiles_and_probabilities_are_those_of_the_distribution(level):
    draws = stats.laplace.ppf(LEVELS)[None]
    value = quantile_at(draws, level)
    assert value == pytest.approx(stats.laplace.ppf(level), abs=0.01)
    assert exceedance(draws, value) == pytest.approx(1 - level)


def test_a_mass_at_zero_is_not_above_zero_and_no_threshold_gives_no_probability():
    draws = np.tile(stats.norm.ppf(LEVELS).clip(0), (3, 1))
    assert exceedance(draws, np.array([0, -1, np.nan])) == pytest.approx(
        [0.5, 1, np.nan], abs=0.02, nan_ok=True
    )


def test_a_mixture_keeps_its_members_apart():
    dry, wet = (stats.norm.ppf(LEVELS, centre)[None] for centre in (0, 100))
    np.testing.assert_allclose(mixture([dry]), dry)
    assert exceedance(mixture([dry, dry, dry, wet]), np.array([50])) == pytest.approx(0.25, abs=0.02)


def test_warnings_are_counted_and_scored():
    happened, probability = np.array([True, True, False, False]), np.array([0.8, 0.4, 0.6, 0])
    found = warning_scores(happened, probability, {"chance": np.full(4, 0.5)})
    assert list(found.values()) == pytest.approx([1, 1, 1, 0.19, 0.24])
    assert reliability(happened, probability)["observed"].tolist() == [0, 1, 0, 1]


def test_each_flood_has_one_peak():
    observed = np.array([0, 6, 4, 9, 0, 0, 0, 0, 7, 0, 0.0])
    peaks = peak_errors(observed, 0.5 * np.roll(observed, 1), threshold=5, reach=2)
    assert peaks.to_numpy().tolist() == [[3, 9, 4.5, 1], [8, 7, 3.5, 1]]
