import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fluxml.errors import InputError
from fluxml.physics.daytime import daytime_partition
from fluxml.physics.mds import mds
from fluxml.physics.partitioning import respiration
from fluxml.physics.runs import gap_lengths, is_stuck
from fluxml.physics.ustar import Nights, bin_means, too_calm

NAN = np.nan


def test_runs():
    assert gap_lengths(np.array([NAN, 1, NAN, NAN, 2])).tolist() == [1, 0, 2, 2, 0]
    values = np.array([1, 1, NAN, 1, 2, 2, 3.0])
    assert is_stuck(values, 3).tolist() == [True, True, False, True, False, False, False]
    assert not is_stuck(np.full(9, NAN)).any()


def plain_mds(row, flux, light, deficit, air):
    """One hourly gap, straight from the definition."""
    apart = np.abs(np.arange(len(flux)) - row)
    lit = np.abs(light - light[row]) < np.clip(light[row], 20, 50)
    alike = lit & (np.abs(deficit - deficit[row]) < 5) & (np.abs(air - air[row]) < 2.5)
    hour = (apart + 1) % 24 <= 2
    tries = [
        (alike, 7 * 24, 1),
        (alike, 14 * 24, 2),
        (lit, 7 * 24, 1),
        (hour, 1, 1),
        (hour, 25, 2),
        (hour, 49, 2),
    ]
    tries += [(alike, 21 * 24, 2), (lit, 14 * 24, 2), (lit, 21 * 24, 3), (hour, 169, 3), (hour, 337, 3)]
    for condition, reach, flag in tries:
        donors = flux[condition & (apart <= reach) & np.isfinite(flux)]
        if len(donors) >= 2:
            return donors.mean(), donors.std(ddof=1), flag
    return NAN, NAN, NAN


@given(st.integers(0, 10_000), st.floats(0.1, 0.8))
def test_mds_matches_its_definition(seed, missing):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0, [[10], [900], [40], [30]], (4, 20 * 24)).round()
    values[rng.random(values.shape) < [[missing], [0.2], [0.1], [0.1]]] = NAN
    values[0, 100:230] = NAN
    result, measured = mds(*values, 24), np.isfinite(values[0])
    assert np.array_equal(result.values[measured], values[0, measured])
    assert not result.flag[measured].any()
    for row in rng.choice(np.flatnonzero(~measured), 25):
        assert [part[row] for part in result] == pytest.approx(plain_mds(row, *values), abs=1e-6)


@pytest.mark.parametrize(("days", "filled"), [(60, True), (61, False)])
def test_mds_leaves_gaps_over_sixty_days(days, filled):
    flux = np.pad(np.full(days * 24, NAN), 48, constant_values=1.0)
    assert set(np.isfinite(mds(flux, *np.zeros((3, len(flux))), 24).values[48:-48])) == {filled}


def nights(start, days, threshold, noise=0.2, dropped=False):
    rng, time = np.random.default_rng(0), pd.date_range(start, periods=days * 48, freq="30min")
    ustar, air = rng.uniform(0.02, 0.8, len(time)), rng.uniform(0, 20, len(time))
    nee = 4 * (ustar / threshold).clip(max=1) + rng.normal(0, noise, len(time))
    nee = np.where(dropped, NAN, nee)
    return Nights.of(time, nee, ustar, air, np.where(time.hour < 12, 0, 500))


@pytest.mark.parametrize("threshold", [0.2, 0.4])
def test_the_threshold_is_where_the_flux_levels_off(threshold):
    records = nights("2020-01-01", 366, threshold)
    assert records.moving_points("tower", "0.2")[2020] == pytest.approx(threshold, abs=0.03)
    assert records.change_points("tower", "0.2").loc[2020].mean() == pytest.approx(threshold, abs=0.03)
    draws = records.bootstrap(2020, 10, seed=0)
    assert 0 < np.ptp(draws) < 0.08
    assert np.array_equal(draws, records.bootstrap(2020, 10, seed=0))


def test_a_few_values_do_not_move_the_threshold_of_noisy_nights():
    rng = np.random.default_rng(1)
    whole, *thinned = (
        nights("2020-01-01", 300, 0.3, 4, rng.random(300 * 48) < share).change_points("", "").loc[2020].mean()
        for share in [0, *[0.01] * 5]
    )
    assert thinned == pytest.approx([whole] * 5, rel=0.03)


def test_a_year_leans_on_its_neighbours():
    points = nights(
        "2020-01-01", 1096, np.repeat([0.2, 0.4, 0.2], [366 * 48, 365 * 48, 365 * 48])
    ).change_points("", "")
    assert points.loc[2021].mean() == pytest.approx(0.3, abs=0.03)


def test_the_light_response_gives_back_uptake_and_respiration():
    rng, step = np.random.default_rng(0), np.arange(30 * 48)
    light = 800 * (-np.cos(2 * np.pi * step / 48)).clip(0) * rng.uniform(0.3, 1, len(step))
    air, deficit = rng.uniform(5, 25, len(step)), rng.uniform(0, 25, len(step))
    greatest = 30 * np.exp(-0.05 * (deficit - 10).clip(0))
    gpp, reco = (
        0.08 * light * greatest / (0.08 * light + greatest),
        3 * np.exp(180 * (1 / 61.02 - 1 / (air + 46.02))),
    )
    flux = reco - gpp + rng.normal(0, 0.1, len(step))
    found = daytime_partition(flux, np.full(len(step), 0.1), np.stack([light, air, deficit]), light < 1, 48)
    assert (found.gpp, found.reco) == (pytest.approx(gpp, abs=0.3), pytest.approx(reco, abs=0.2))


def test_a_winter_belongs_to_the_year_of_its_middle_and_few_records_give_nothing():
    assert nights("2020-10-01", 200, 0.3).seasons.to_numpy().tolist() == [
        ["2020-10", 2020],
        ["2020-12", 2021],
        ["2021-03", 2021],
    ]
    with pytest.raises(InputError, match="480 night records"):
        nights("2020-06-01", 20, 0.3).change_points("tower", "0.2")


def test_bins_never_part_equal_values():
    ustar = np.repeat([0.1, 0.2, 0.3], [50, 30, 20])
    assert bin_means(np.column_stack([ustar] * 3))[:, 1] == pytest.approx([0.1, 0.2, 0.3])


def test_the_filter_removes_what_is_not_known_to_be_light_or_mixed():
    ustar, light = np.array([[0.1, 0], [0.3, 0], [0.1, 10], [NAN, 0], [0.1, NAN], [0.4, NAN], [NAN, 50]]).T
    assert too_calm(ustar, light, 0.3).tolist() == [True, False, False, True, True, False, False]


def test_respiration_is_recovered_except_far_from_any_night():
    rng, step = np.random.default_rng(0), np.arange(200 * 48)
    air, day = rng.uniform(0, 20, len(step)), step // 48
    truth = 3 * np.exp(180 * (1 / 61.02 - 1 / (air + 46.02)))
    flux = np.where((step % 48 < 16) & (day < 100), truth + rng.normal(0, 0.1, len(step)), NAN)
    values, sensitivity = respiration(flux, air, day)
    assert sensitivity == pytest.approx(180, abs=5)
    assert values[day < 120] == pytest.approx(truth[day < 120], rel=0.04)
    assert np.isnan(values[day > 135]).all()
    assert np.isnan(respiration(flux, np.full(len(step), 10.0), day).values).all()
