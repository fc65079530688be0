import numpy as np
import pandas as pd
import pytest

from fluxml.analysis.climate import cumulative_anomaly, inverse_distance, mean_over, monthly_means, tendency
from fluxml.analysis.gpi import gpi


def test_gpi_of_a_worked_example():
    scores = pd.DataFrame({"rmse": [1, 2, 4], "r2": [0.9, 0.8, 0.4], "mre": 5})
    assert list(gpi(scores)) == pytest.approx([0.5333, 0, -1.4667], abs=1e-4)


def test_a_year_with_a_missing_season_has_no_mean_and_scattered_gaps_do_not_shift_one():
    time = pd.date_range("2001-01-01", "2003-12-31")
    values = time.month.to_numpy(float)
    whole = values[:365].mean()
    values[(time.year == 2002) & (time.month == 7) & (time.day > 10)] = np.nan
    values[(time.year == 2003) & (time.month > 6) & (time.day > 20)] = np.nan
    np.testing.assert_allclose(mean_over(monthly_means(time, values, 86400)), [whole, np.nan, whole])


def test_tendency_and_cumulative_anomaly():
    annual = pd.Series([1, 1.1, np.nan, 1.3, 1.4], range(2000, 2005))
    assert tendency(annual)["change a decade"] == pytest.approx(1)
    np.testing.assert_allclose(cumulative_anomaly(annual), [-0.2, -0.3, np.nan, -0.2, 0], atol=1e-12)


def test_interpolation_keeps_the_stations_values_and_measures_distance_on_the_ground():
    stations, values = np.array([[2.0, 60], [0, 61], [100, 59]]), np.array([1.0, 3, 2])
    np.testing.assert_allclose(inverse_distance(stations, values, stations), values)
    assert inverse_distance(stations, values, np.array([0, 60])) == pytest.approx(2, abs=1e-3)
