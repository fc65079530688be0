import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from fluxml.tower.budgets import Errors, Z


@pytest.mark.parametrize("keep", [0, 0.98])
def test_the_spread_of_a_sum_follows_the_autocorrelation(keep):
    rng, row = np.random.default_rng(0), np.arange(1500 * 48)
    date = row // 48
    errors = lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(len(row)))
    steps = pd.DataFrame({"fold": 0, "row": row, "kind": 3, "day": row % 48 < 24, "error": errors, "half": Z})
    variance = Errors.of(steps, date).running_variance(steps, date, np.arange(1500) // 10)[9::10]
    assert variance.mean() ** 0.5 == pytest.approx(errors.reshape(-1, 480).sum(axis=1).std(), rel=0.2)
