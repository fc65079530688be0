import numpy as np
import pytest

from fluxml.physics import fao56


def test_example_17_bangkok():
    latitude, day = 13 + 44 / 60, 105
    top, solar = fao56.extraterrestrial_radiation(latitude, day), fao56.solar_radiation(8.5, latitude, day)
    net = fao56.net_radiation(34.8, 25.6, 2.85, solar, top, 2)
    assert (top, solar, net) == pytest.approx((38.06, 22.65, 14.33), abs=0.01)
    assert fao56.penman_monteith(34.8, 25.6, 2.85, 2, net - 0.14, 2) == pytest.approx(5.72, abs=0.005)


def test_example_18_brussels():
    solar, vapour = fao56.solar_radiation(9.25, 50.8, 187), fao56.vapour_from_extremes(21.5, 12.3, 84, 63)
    wind = fao56.wind_at_two_metres(10 / 3.6, 10)
    net = fao56.net_radiation(21.5, 12.3, vapour, solar, fao56.extraterrestrial_radiation(50.8, 187), 100)
    assert (fao56.daylight_hours(50.8, 187), solar, wind) == pytest.approx((16.1, 22.07, 2.078), abs=0.005)
    assert fao56.penman_monteith(21.5, 12.3, vapour, wind, net, 100) == pytest.approx(3.88, abs=0.005)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("latitude", [78.0, 90.0, -90.0])
def test_polar_night_and_midnight_sun(latitude):
    day = np.arange(1, 367)
    hours, top = fao56.daylight_hours(latitude, day), fao56.extraterrestrial_radiation(latitude, day)
    solar = fao56.solar_radiation(hours / 2, latitude, day)
    et0 = fao56.penman_monteith(-5, -10, 0.2, 4, fao56.net_radiation(-5, -10, 0.2, solar, top, 10), 10)
    assert (hours.min(), hours.max(), top.min()) == (0, 24, 0)
    assert ((et0 >= 0) & (et0 < 3)).all()


def test_sunshine_comes_back_from_radiation_and_a_gap_stays_a_gap():
    sunshine = np.array([0, 3, 12, np.nan])
    np.testing.assert_allclose(
        fao56.sunshine_hours(fao56.solar_radiation(sunshine, 52, 180), 52, 180), sunshine, atol=1e-12
    )
    assert np.isnan(fao56.solar_radiation(np.nan, 80, 1))


def test_hargreaves():
    assert fao56.hargreaves(26.6, 14.8, 40.6) == pytest.approx(0.0023 * 38.5 * 11.8**0.5 * 0.408 * 40.6)
    assert fao56.hargreaves(-30, -40, 5) == 0
