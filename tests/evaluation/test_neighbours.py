"""Pooled series whose records end in different years. The data is simulated."""

import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.data.splits import Role
from fluxml.report.sections.provenance import data_section

STUDY = {
    "name": "wells",
    "target": "y",
    "inputs": ["x"],
    "models": ["ridge"],
    "history": 1,
    "repeats": 1,
    "analyses": {},
}


def wells(**years):
    """All share one weather."""
    time = pd.date_range("2005", "2019-12-31")
    x, noise = np.random.default_rng(0).normal(size=(2, len(time)))
    shared = pd.DataFrame({"date": time, "x": x, "y": x + noise})
    return pd.concat(
        [shared[shared["date"].dt.year.between(*span)].assign(station=name) for name, span in years.items()],
        ignore_index=True,
    )


def years_in(setup, role):
    rows = setup.target_rows[setup.target_rows["role"] == role]
    return {name: sorted(set(own.dt.year)) for name, own in rows.groupby("series", observed=True)["time"]}


def places(**latitudes):
    return pd.DataFrame({"name": list(latitudes), "latitude": list(latitudes.values()), "longitude": 5.0})


@pytest.mark.parametrize("keys", [{}, {"sites": places(early=50, late=51)}], ids=["no places", "near"])
def test_a_neighbours_values_on_a_series_test_days_do_not_predict_them(keys):
    raw = wells(early=(2010, 2015), late=(2010, 2019))
    changed = raw.assign(
        y=raw["y"].mask((raw["station"] == "late") & (raw["date"].dt.year == 2015), 9 * raw["x"])
    )
    first, second = (fluxml.run(STUDY, each, track=False, **keys).predictions for each in (raw, changed))
    assert set(first.query("series == 'early'")["time"].dt.year) == {2015}
    pd.testing.assert_frame_equal(first, second)


def test_a_series_validates_with_its_neighbours_and_far_ones_lose_nothing():
    raw = wells(early=(2013, 2018), late=(2013, 2019), far=(2013, 2019))
    sites = places(early=50, late=51, far=30)
    results = fluxml.run(STUDY, raw, track=False, sites=sites, registry={"refit": True}).results
    assert years_in(results.setup, Role.TEST) == {"early": [2018], "late": [2019], "far": [2019]}
    assert years_in(results.setup, Role.VALIDATION) == {"early": [2017], "late": [2017], "far": [2018]}
    assert years_in(results.setup, Role.TRAIN)["far"] == [2013, 2014, 2015, 2016, 2017]
    assert any("365 measured steps" in each and "neighbour" in each for each in data_section(results).points)
    assert not years_in(results.saved.setup, Role.UNUSED)


def test_a_series_whose_test_would_take_its_neighbours_training_is_named_as_untested():
    raw = wells(a=(2016, 2019), b=(2016, 2019), early=(2012, 2017))
    result = fluxml.run(STUDY, raw, track=False)
    assert years_in(result.results.setup, Role.TRAIN) == {
        "a": [2016, 2017],
        "b": [2016, 2017],
        "early": list(range(2012, 2018)),
    }
    assert "Not tested: early (its neighbours need its last years to train on)." in result.verdict
