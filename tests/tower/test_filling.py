import numpy as np
import pandas as pd
import pytest

from fluxml import fill_gaps
from fluxml.analysis.blocks import memory
from fluxml.data.simulated.tower import simulate
from fluxml.tower.flux_features import flux_features
from fluxml.tower.gaps import artificial_gaps, gap_kinds
from fluxml.tower.methods import FillJob, run_job
from fluxml.tower.weather import FilledWeather
from tests.support import real_file
from tests.tower.towers import MISSING, data_of, products_of, record_of, rows_of

ALL = ["pretrained", "residual", "boosting", "tcn", "weather_boosting", "weather_ann"]
THARANDT = {"latitude": 51.0, "longitude": 13.6, "utc_offset": 1}


def tharandt(**keys):
    return fill_gaps(real_file("flux/Example_DETha98.txt"), preset="reddyproc", track=False, **keys).products


def assert_widths_follow_errors(harder, easier):
    """Given two sets of widths and errors: intervals are as much wider as the errors are larger.

    The simulated noise is Laplace's, so a mean of n independent absolute errors has a relative standard error of
    1 / √n. The ratio of two such means is allowed two of its standard errors.
    """
    widths, errors = ([each.abs().dropna() for each in pair] for pair in zip(harder, easier, strict=True))
    allowed = 2 * np.sqrt(sum(memory(each.to_numpy()) / len(each) for each in errors))
    assert (
        1
        < widths[0].mean() / widths[1].mean()
        == pytest.approx(errors[0].mean() / errors[1].mean(), rel=allowed)
    )


def test_reddyprocs_published_values():
    products = tharandt(ustar="auto", site=THARANDT)
    seasons = products.record.filter.nights.by_season()["threshold"]
    assert seasons[1:].tolist() == pytest.approx([0.41625, 0.352, 0.3369231, 0.174])
    assert products.record.filter.thresholds.loc[1998, "threshold"] == pytest.approx(0.41625)
    assert products.filled["NEE_F"].mean() == pytest.approx(-1.616926, abs=1e-6)
    assert products.filled["GPP"].mean() * 12.011e-6 * 86400 * 365.25 == pytest.approx(1919.2, rel=0.002)
    filled = tharandt(ustar=0.3).filled
    assert (filled["NEE"].count(), filled["NEE_F"].mean()) == (10_901, pytest.approx(-1.657303, abs=1e-6))


def test_the_default_beats_mds_on_values_it_never_saw_and_alters_no_measurement(tower):
    hidden = (tower.index // 48 % 6 == 3) & (tower["FC"] != MISSING)
    raw = tower.assign(FC=tower["FC"].mask(hidden, MISSING))
    products = products_of(raw, method="auto", ustar="none")
    filled = products.filled
    assert products.filling.method == products.filling.filler.expected.idxmin() != "mds"
    assert set(products.filling.filler.scores["method"]) == {
        "mds",
        "pretrained",
        "residual",
        "weather_ann",
        "blend",
    }
    errors = filled[["NEE_F", "NEE_F_MDS"]][hidden].sub(tower["FC"][hidden], axis=0).pow(2).mean() ** 0.5
    assert errors["NEE_F"] < 0.95 * errors["NEE_F_MDS"]
    assert 0.84 < tower["FC"].between(filled["lower"], filled["upper"])[hidden].mean() < 0.96
    measured = raw["FC"] != MISSING
    assert filled["NEE_F"][measured].equals(raw["FC"][measured])
    assert (filled["NEE_F_QC"] == 0).tolist() == measured.tolist()
    width, day = filled["upper"] - filled["lower"], tower["SW_IN"] > 10
    assert_widths_follow_errors(
        *((width[rows], (filled["NEE_F"] - tower["FC"])[rows]) for rows in (hidden & day, hidden & ~day))
    )


def test_a_job_sees_neither_the_hidden_values_nor_the_other_fluxes(tower):
    tower = tower[: 30 * 48]
    hidden = (tower.index // 48 % 5 == 2) | (tower.index % 17 == 0)
    other = tower.assign(FC=tower["FC"].mask(hidden, tower["FC"] + 50), LE=tower["FC"], H=-tower["FC"])
    first, second = (
        run_job(data_of(raw, method="ml", learners=ALL), FillJob(1, hidden, blind=True)).fills
        for raw in (tower, other)
    )
    for one, another in zip(first, second, strict=True):
        assert one.values.notna().all(axis=None)
        pd.testing.assert_frame_equal(one.values, another.values)


def test_wind_steers_no_night_under_any_name(tower):
    tower = tower[: 30 * 48].assign(gusts=lambda t: t["WS"].mask(t["WS"] > 0, 2 * t["WS"]))
    dark = tower["SW_IN"].between(0, 5) & (tower["WS"] > 0)
    stiller = tower.assign(**{name: tower[name].mask(dark, 0.8 * tower[name]) for name in ("WS", "gusts")})
    first, second = (
        run_job(data_of(raw, method="ml", extra_drivers="gusts"), FillJob(1)).fills[0].values
        for raw in (tower, stiller)
    )
    assert (first - second)[dark].abs().max(axis=None) < 0.05


def test_the_calmest_nights_are_tested_and_what_methods_disagree_on_is_uncertain(tower):
    products = products_of(tower, method="pretrained")
    scores = products.filling.filler.scores.set_index(["gap", "method"])
    nights = np.isfinite(products.record.flux) & (tower["SW_IN"] < 10)
    assert scores.loc[("calm nights", "pretrained"), "values"] == pytest.approx(nights.sum() / 4, rel=0.05)
    days = products.sums["daily"]
    assert days["sd_methods"].to_numpy() == pytest.approx((days["NEE"] - days["NEE_F_MDS"]).abs().to_numpy())
    assert (days["upper"] - days["NEE"]).to_numpy() == pytest.approx(
        1.645 * np.hypot(days["sd_filling"], days["sd_methods"]).to_numpy(), rel=1e-3
    )


def test_the_first_guess_learns_from_both_sides_of_a_gap(tower):
    record = record_of(tower)
    terms, gap = FilledWeather.of(record.weather[record.drivers], 48).terms, np.s_[30 * 48 : 32 * 48]
    flux = record.flux.copy()
    flux[gap] = np.nan
    plain = flux_features(terms, flux, 48)[0][gap].mean()
    for side in (np.s_[26 * 48 : 30 * 48], np.s_[32 * 48 : 36 * 48]):
        raised = flux.copy()
        raised[side] += 4
        assert 1 < flux_features(terms, raised, 48)[0][gap].mean() - plain < 3


def test_artificial_gaps_have_every_kind_and_copy_the_sites_own():
    step = np.arange(365 * 48)
    flux = np.where((step // 48 % 9 == 0) & (step % 48 < 9), np.nan, 1.0)
    masks = artificial_gaps(flux, 48, 5, np.random.default_rng(0))
    kinds = np.stack([gap_kinds(np.where(mask, np.nan, 1.0), 48) for mask in masks])
    assert set(kinds.ravel()) == {-1, 0, 1, 2, 3, 4}
    assert (kinds == 1)[:, step % 48 < 9].mean() > 1.5 * (kinds == 1)[:, step % 48 >= 9].mean()


def test_a_power_cut_is_filled_with_wider_intervals(tower):
    truth = tower["FC"].mask(tower["FC"] == MISSING)
    tower.loc[rows_of(30, 2), "FC"] = MISSING
    cut = tower.copy()
    cut.loc[rows_of(30, 2), "NETRAD":] = MISSING
    keys = {"method": "ml", "learners": ["weather_boosting"]}
    lit, dark = (products_of(raw, **keys).filled.loc[rows_of(30, 2)] for raw in (tower, cut))
    assert_widths_follow_errors(
        *((each["upper"] - each["lower"], each["NEE_F"] - truth) for each in (dark, lit))
    )
    assert (set(lit["NEE_F_QC"]), set(dark["NEE_F_QC"])) == ({1}, {2})
    assert dark["NEE_F"].corr(lit["NEE_F"]) > 0.8


def test_a_gap_too_long_stays_empty_and_its_year_has_no_budget():
    raw = simulate(days=730)
    raw.loc[rows_of(500, 70), "FC"] = MISSING
    products = products_of(raw)
    assert products.filled.loc[rows_of(500, 70), ["NEE_F", "NEE_F_QC", "GPP", "lower"]].isna().all(axis=None)
    whole, broken = products.ledger.sums("Y").to_dict("records")
    sums = products.filled.groupby(products.filled["time"].dt.year)["NEE_F"].sum() * 1800 * 12.011e-6
    assert (whole["NEE"], whole["balance"]) == (pytest.approx(sums[2021], abs=0.01), "sink")
    assert np.isnan([broken["NEE"], broken["lower"], broken["GPP"]]).all()
    assert (broken["partial"], broken["balance"]) == (pytest.approx(sums[2022], abs=0.01), "incomplete")
    months = products.ledger.sums("M").set_index("period")["balance"]
    assert months[["2021-07", "2021-12", "2022-06"]].tolist() == ["sink", "source", "incomplete"]


def test_a_short_record_leaves_a_gap_of_a_length_that_it_cannot_try(tower):
    tower.loc[rows_of(20, 25), "FC"] = MISSING
    assert products_of(tower).filled.loc[rows_of(20, 25), "NEE_F"].isna().all()


def test_other_targets_and_units(tower):
    latent = products_of(tower, target="LE", ustar="auto")
    assert latent.filled["LE"].count() == (tower["LE"] != MISSING).sum()
    assert latent.ledger.sums("D")["LE"].sum() == pytest.approx(
        latent.filled["LE_F"].sum() * 1800e-6, rel=1e-5
    )
    carbon, dioxide = (products_of(tower, unit=unit).ledger.sums("M")["NEE"][1] for unit in ("gC", "gCO2"))
    assert dioxide / carbon == pytest.approx(44.01 / 12.011)
