import numpy as np
import pandas as pd
import pytest

from fluxml.data.simulated.tower import simulate
from fluxml.errors import InputError
from fluxml.physics.sun import elevation_sine
from tests.tower.towers import MISSING, products_of, record_of, rows_of, settings_of

SITE = {"latitude": 45, "longitude": 15, "utc_offset": 1}
LEARNED = {"method": "auto"}


def test_without_ustar_nothing_is_filtered_and_that_is_said(tower):
    record = record_of(tower.drop(columns="USTAR"), ustar="auto")
    assert np.isfinite(record.flux).sum() == (tower["FC"] != MISSING).sum()
    assert "no u* filter was applied" in record.filter.account


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (lambda t: t.drop(columns="USTAR"), {}, "no usable u"),
        (lambda t: t.assign(USTAR=0.4), {"ustar": "auto"}, "no usable u"),
        (lambda t: t[:1000], {"ustar": "auto"}, "no u. threshold can be found"),
        (lambda t: t.drop(columns=["SW_IN", "NETRAD"]), {}, "no usable radiation"),
        (lambda t: t.assign(FC=1.5), {}, "only 0 values of NEE"),
        (lambda t: t, {"ustar": 1.9}, "steps by night"),
        (lambda t: t[:200], {}, "4.2 days"),
        (lambda t: t, {"start": 2030}, "0.0 days"),
        (lambda t: t[::48].drop(columns="TIMESTAMP_END"), {}, "step of 1440 minutes"),
        (lambda t: pd.concat([t.assign(station="a"), t.assign(station="b")]), {}, "2 stations"),
        (lambda t: t, {"extra_drivers": "LE"}, "LE cannot be a driver"),
    ],
)
def test_refusals(tower, change, keys, message):
    with pytest.raises(InputError, match=message):
        record_of(change(tower), **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ustar": "nan"}, "auto, none"),
        ({"ustar": -1}, "auto, none"),
        ({"site.latitud": 1}, "'latitude'"),
        ({"target": "NEE,N2O"}, "one or more of"),
        ({"preset": "x"}, "reddyproc"),
    ],
)
def test_bad_keys(keys, message):
    with pytest.raises(InputError, match=message):
        settings_of(**keys)


@pytest.mark.parametrize(
    ("absent", "site", "note"), [(["SW_IN"], {}, "Net radiation"), (["SW_IN", "NETRAD"], SITE, "cloudless")]
)
def test_what_stands_in_for_radiation(tower, absent, site, note):
    products = products_of(tower.drop(columns=absent), site=site)
    assert any(note in each for each in products.record.table.notes)
    assert products.filled["NEE_F"].mean() == pytest.approx(
        products_of(tower).filled["NEE_F"].mean(), abs=0.25
    )


def test_radiation_alone_fills_but_does_not_partition(tower):
    products = products_of(tower[["TIMESTAMP_START", "FC", "SW_IN"]], ustar="auto", **LEARNED)
    assert products.filled["NEE_F"].notna().all()
    assert products.filled["GPP"].isna().all()
    assert "no air temperature" in products.partitioning


def test_stuck_values_are_removed(tower):
    tower.loc[rows_of(10, 1), "FC"] = 40.0
    tower.loc[rows_of(20, 2), "TA"] = 12.5
    tower.loc[rows_of(30, 5), "SW_IN"] = 0.0
    products = products_of(tower)
    stuck, weather = products.filled.loc[rows_of(10, 1)], products.record.weather.reset_index()
    assert (
        (stuck["NEE_F"] < 10).all()
        and (stuck["NEE_F_QC"] > 0).all()
        and (stuck["NEE_UNFILTERED"] == 40).all()
    )
    assert weather.loc[rows_of(20, 2), "TA"].isna().all()
    assert weather.loc[rows_of(30, 5), "SW_IN"].isna().all()
    assert sum("stuck" in note for note in products.record.table.notes) == 3


def arctic(days):
    """The simulated tower's weather under the sun of 78°N, with a flux whose parts are known."""
    raw, rng = simulate(days), np.random.default_rng(0)
    time = pd.date_range("2021-01-01 00:15", periods=len(raw), freq="30min")
    light, air = 700 * elevation_sine(time, 78, 15, 1).clip(0), raw["TA"].mask(raw["TA"] == MISSING).ffill()
    truth = 2 * np.exp(150 * (1 / 61.02 - 1 / (air + 46.02))) - 6 * light / (light + 200)
    flux = (truth + rng.normal(0, 0.2, len(raw))).mask(raw["FC"] == MISSING, MISSING)
    return raw.assign(FC=flux, SW_IN=light).drop(columns="NETRAD"), truth


def test_a_polar_year():
    raw, truth = arctic(365)
    products = products_of(raw)
    assert not any("stuck" in note for note in record_of(raw, site=SITE | {"latitude": 78}).table.notes)
    year, filled = products.ledger.sums("Y").iloc[0], products.filled.set_index("time")
    assert not any("stuck" in note for note in products.record.table.notes)
    assert year["NEE"] == pytest.approx(truth.sum() * 1800 * 12.011e-6, abs=5)
    assert filled.loc["2021-12", "GPP"].mean() == pytest.approx(0, abs=0.05)
    assert filled.loc["2021-06", "GPP"].isna().all() and np.isnan(year["GPP"])
    assert "from any measured night" in products.partitioning


def test_a_record_that_is_all_polar_night():
    raw, truth = arctic(30)
    assert (products_of(raw, **LEARNED).filled["NEE_F"] - truth).abs().mean() < 0.2


def test_an_hourly_record_that_starts_at_noon_and_has_no_gaps(tower):
    raw = tower[24:700:2].drop(columns="TIMESTAMP_END").assign(FC=lambda t: np.sin(t.index / 5))
    products = products_of(raw, ustar="none", **LEARNED)
    assert products.filled["NEE_F"].tolist() == raw["FC"].tolist()
    assert products.ledger.sums("D")["complete"].tolist() == [False, *[True] * 13, False]
