import numpy as np
import pytest

from fluxml.data.simulated.tower import simulate
from fluxml.errors import InputError
from tests.evaluation.fitted import setup_of

KEYS = {"inputs": ["SW_IN", "TA"], "models": ["ridge"], "prepare.ustar": True}


def test_the_threshold_comes_from_training_rows_alone():
    raw = simulate(days=300)
    keys = KEYS | {"split.folds": 1}
    setup = setup_of("nee", raw, keys)
    threshold, table = setup.steps["ustar"].threshold, setup.table
    assert threshold == pytest.approx(0.25, abs=0.06)  # the simulated tower's
    assert (
        np.nanmin(table.values("USTAR")[np.isfinite(table.measured("NEE")) & (table.values("SW_IN") < 10)])
        >= threshold
    )
    later = table.time >= setup.split.validation_from
    raw.loc[later & (raw["USTAR"] > 0), "USTAR"] *= 1.5
    assert setup_of("nee", raw, keys).steps["ustar"].threshold == threshold


def test_a_given_threshold_removes_calm_nights_only(tower):
    table = setup_of("nee", tower, KEYS | {"prepare.ustar": {"threshold": 0.3}}).table
    kept = (tower["FC"] != -9999) & ((tower["SW_IN"] >= 10) | (tower["USTAR"] >= 0.3))
    assert np.array_equal(np.isfinite(table.measured("NEE")), kept)


def test_too_few_nights_and_no_ustar_are_refused(tower):
    with pytest.raises(InputError, match=r"prepare\.ustar\.threshold"):
        setup_of("nee", tower, KEYS)
    with pytest.raises(InputError, match="no variable 'USTAR'"):
        setup_of("nee", tower.drop(columns="USTAR"), KEYS)
