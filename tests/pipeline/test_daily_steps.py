"""Daily weather and ET0."""

import numpy as np
import pandas as pd
import pytest

from fluxml.data.options import Site
from fluxml.data.simulated.stations import simulate
from fluxml.errors import InputError
from fluxml.io.read import frame_to_table, read_table
from fluxml.physics import fao56
from fluxml.pipeline.steps.et0 import Et0
from fluxml.pipeline.steps.weather import Weather
from tests.support import real_file

NOWHERE = Site()


def prepared(raw, site=NOWHERE, **options):
    table = frame_to_table(raw) if isinstance(raw, pd.DataFrame) else raw
    return Et0().apply(Weather(**options).apply(table, site), site)


@pytest.fixture
def year():
    return simulate(years=1).query("station == 'Coast'").dropna().reset_index(drop=True)


def watts(raw):
    day = pd.DatetimeIndex(raw["date"]).day_of_year.to_numpy()
    return fao56.solar_radiation(raw["sunshine"].to_numpy(), raw["latitude"].to_numpy(), day) / fao56.WATT


def test_agrees_with_pyet_at_dutch_stations():
    table = prepared(read_table([real_file("et0/knmi_daily.csv.gz")]))
    expected = pd.read_csv(real_file("et0/et0_expected.csv.gz"), parse_dates=["date"]).dropna()
    found = table.frame.set_index(["time", "series"])["ET0"].loc[
        list(zip(expected.date, expected.station, strict=True))
    ]
    assert np.abs(found.to_numpy() - expected["et0"].to_numpy()).max() < 0.001


@pytest.mark.parametrize("height", [{"column": 10}, {"key": 10}])
def test_example_18_from_a_file(height):
    raw = pd.DataFrame({"date": ["2019-07-06", "2019-07-07"], "tmax": 21.5, "tmin": 12.3, "sunshine": 9.25})
    raw = raw.assign(RH_MAX=84, RH_MIN=63, WS=10 / 3.6, wind_height=height.get("column", np.nan))
    table = prepared(raw, Site(latitude=50.8, elevation=100), wind_height=height.get("key", 2))
    assert table.values("ET0")[0] == pytest.approx(3.88, abs=0.005)


def test_other_instruments_give_the_same_target_and_inputs(year):
    vapour = fao56.mean_saturation(year["tmax"], year["tmin"]) * year["rh"] / 100
    other = year.assign(SW_IN=watts(year), EA=vapour).drop(columns=["sunshine", "rh"])
    names = ["ET0", "SUNSHINE", "RH"]
    np.testing.assert_allclose(prepared(other).matrix(names), prepared(year).matrix(names), atol=1e-4)


def test_a_filled_value_makes_no_target(year):
    table = prepared(year.rename(columns={"tmax": "TMAX"}).assign(TMAX_QC=[1] + [0] * (len(year) - 1)))
    assert np.isnan(table.values("ET0")[:2]).tolist() == [True, False]


def test_a_year_in_the_high_arctic(year):
    table = prepared(year.assign(latitude=78.9, sunshine=0))
    assert np.isfinite(table.values("ET0")).sum() == len(year)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda raw: {"tmax": raw["tmax"] * 10}, "'tmax' beside it"),
        (lambda raw: {"tmax": raw["tmax"] * 1.8 + 32}, "'tmax' beside it"),
        (lambda raw: {"tmax": raw["tmin"], "tmin": raw["tmax"]}, "swapped"),
        (lambda raw: {"sunshine": raw["sunshine"] * 60}, "SUNSHINE cannot be used"),
        (lambda raw: {"latitude": -raw["latitude"]}, "latitude wrong"),
        (lambda raw: {"wind": raw["wind"] * 10}, "km/h"),
        (lambda raw: {"SW_IN": watts(raw) * fao56.WATT}, "MJ"),
        (lambda raw: {"SW_IN": watts(raw) * 8.64}, "J cm-2"),
        (lambda raw: {"EA": 4}, "above saturation"),
        (lambda raw: {"latitude": np.nan}, "site.latitude"),
        (lambda raw: {"elevation": 20000}, "elevation cannot be used"),
        (lambda raw: {"wind_height": 1000}, "wind_height must be in metres"),
    ],
)
def test_wrong_units_are_refused_with_their_likely_cause(year, change, message):
    with pytest.raises(InputError, match=message):
        prepared(year.assign(**change(year)))


def test_one_station_in_other_units_is_found_among_several(year):
    mixed = pd.concat([year, year.assign(station="Odd", rh=year["rh"] / 100)], ignore_index=True)
    with pytest.raises(InputError, match=r"at Odd\. Is it a fraction"):
        prepared(mixed)


def test_one_impossible_value_is_only_blanked(year):
    year.loc[0, "sunshine"] = 23
    table = prepared(year)
    assert np.isnan(table.values("ET0")[:2]).tolist() == [True, False]
    assert any("longer than the day" in note for note in table.notes)


def test_a_station_without_the_instruments_is_told_what_it_lacks(year):
    with pytest.raises(InputError, match=r"Coast has no wind \(WS\) and no humidity.*fluxml predict"):
        prepared(year.drop(columns=["wind", "rh"]))
    table = prepared(pd.concat([year, year.assign(station="Bare", wind=np.nan)], ignore_index=True))
    assert any("Bare has no wind" in note for note in table.notes)


def test_half_hours_are_refused(tower):
    with pytest.raises(InputError, match="one a day"):
        prepared(tower)
