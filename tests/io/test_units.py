"""A unit is known, or asked for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fluxml.data.simulated import catchments, stations, tower
from fluxml.errors import InputError
from fluxml.io.read import frame_to_table
from tests.io.reading import daily, noted, read

DEGREES = [lambda v: v, lambda v: (1.8 * v + 32).round(1), lambda v: v + 273.15, lambda v: (10 * v).round()]
FACTORS = {
    "P": [1, 10, 1 / 25.4, 1e-3],
    "WS": [1, 10, 3.6],
    "RH": [1, 0.01],
    "NEE": [1, 0.04401],
    "SW_IN": [1, 0.0018],
    "LE": [1, 0.001],
    "VPD": [1, 0.1, 100],
}
RECORDS = [
    (frame_to_table(raw), names)
    for raw, names in [
        (stations.simulate(), ["TMAX", "TMIN", "WS", "RH"]),
        (catchments.simulate(), ["TA", "P"]),
        (tower.simulate(days=730), ["TA", "RH", "VPD", "NEE", "SW_IN", "LE"]),
    ]
]


@given(st.integers(0, 2**32))
def test_a_year_in_any_units_is_read_rightly_or_set_aside(seed):
    rng = np.random.default_rng(seed)
    table, names = RECORDS[rng.integers(len(RECORDS))]
    rows = table.frame[table.frame["series"] == rng.choice(table.series)]
    truth = rows[rows["time"].dt.year == rng.choice(rows["time"].dt.year.unique())].reset_index()
    written = {
        name: truth[name] * rng.choice(FACTORS[name]) if name in FACTORS else rng.choice(DEGREES)(truth[name])
        for name in names
    }
    found = frame_to_table(pd.DataFrame({"time": truth["time"]} | written))
    assert set(names) <= set(frame_to_table(truth[["time", *names]]).variables)
    for name in names:
        if name in found.variables:
            np.testing.assert_allclose(found.values(name), truth[name], atol=0.06)
        else:
            assert f"data.units.{name}" in found.refused[name]


def test_one_temperature_in_fahrenheit_puts_its_neighbours_in_doubt():
    text = daily("TMAX (degF),TMIN,P,RH", "40,20,0.1,80", "35,25,0.3,70")
    assert set(read(text).refused) == {"TMIN", "P"}
    table = read(text, units={"TMIN": "degF", "P": "in"})
    assert table.values("P") == pytest.approx([2.54, 7.62])


def test_a_scaled_unit_is_taken_from_the_header_or_the_user():
    assert read(daily("TA (0.1 °C)", 157, -20)).values("TA") == pytest.approx([15.7, -2])
    assert read(daily("WS", 33, 44), units={"WS": "0.1 m/s"}).values("WS") == pytest.approx([3.3, 4.4])


def test_small_fluxes_without_a_unit_are_asked_about():
    raw = pd.DataFrame(
        {"time": pd.date_range("2020", periods=48, freq="30min"), "NEE": np.linspace(-0.6, 0.2, 48)}
    )
    with pytest.raises(InputError, match=r"mg CO2.*data\.units\.NEE"):
        frame_to_table(raw).values("NEE")


def test_a_column_p_that_never_stops_is_pressure():
    table = read(daily("P,Prec", "975.7,0", "976.7,1.5"))
    assert table.matrix(["PA", "P"])[1] == pytest.approx([97.67, 1.5])


def test_one_files_wrong_unit_leaves_the_other_files_values():
    table = read(daily("station,TA", "a,5", "a,6"), daily("station,TA", "b,77", "b,95"))
    np.testing.assert_array_equal(table.values("TA"), [5, 6, np.nan, np.nan])
    assert noted(table, "TA is left out for one file")


def test_a_rate_is_added_up_over_each_months_own_days():
    assert list(read("date,precip (mm/day)\n2021-01-01,1\n2021-02-01,1\n2021-03-01,1\n").values("P")) == [
        31,
        28,
        31,
    ]
