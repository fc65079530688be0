from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.data.simulated.tower import simulate
from fluxml.errors import InputError
from fluxml.io.export import write_csv
from tests.support import ROOT
from tests.tower.towers import MISSING, SMALL, products_of, record_of, rows_of

QUICK = {"method": "mds", "track": False}


def test_four_fluxes_in_one_product_that_reads_back():
    raw = simulate(181)
    raw["FCH4"] = (20 + 2 * raw["TS"]).mask((raw["FC"] == MISSING) | (raw["TS"] == MISSING), MISSING)
    raw.loc[500, "FCH4"] = 900.0  # a burst
    result = fluxml.fill_gaps(raw, target="NEE,LE,H,FCH4", **QUICK)
    filled, months, network = result.filled, result.tower.sums["monthly"], result.fluxnet
    assert filled.columns.is_unique and months.columns.is_unique
    assert filled["FCH4_F"][500] == 900
    assert months["FCH4"].sum() == pytest.approx(filled["FCH4_F"].sum() * 1800 * 12.011e-9, rel=1e-4)
    assert (
        months["ET"].sum()
        == pytest.approx(filled["ET"].sum(), rel=1e-4)
        == pytest.approx(months["LE"].sum() / 2.47, rel=0.01)
    )
    for name in ("LE", "ET", "GPP", "RECO_DT"):
        assert (
            months[name].between(months[f"{name}_lower"], months[f"{name}_upper"], inclusive="neither").all()
        )
    assert result.tower.closure.slope == pytest.approx(0.85, abs=0.02)  # the simulated tower's
    assert months["GPP_DT"].sum() == pytest.approx(months["GPP"].sum(), rel=0.1)
    assert {"NEE_VUT_05", "GPP_NT_VUT_50", "RECO_DT_VUT_95", "GPP_DT_VUT_REF"} <= set(network)
    assert network.notna().all(axis=None) and (network["TA_F"] != MISSING).all()

    write_csv(network, Path("fluxnet.csv"))
    again = fluxml.read("fluxnet.csv")
    assert again.time.equals(pd.DatetimeIndex(filled["time"]))
    for name in ("NEE", "LE", "H", "FCH4"):
        assert np.array_equal(again.measured(name), filled[name], equal_nan=True)
    assert np.array_equal(again.measured("TA"), raw["TA"].mask(raw["TA"] == MISSING), equal_nan=True)


def test_a_year_may_start_in_any_month():
    products = products_of(simulate(560), year_start=7, ustar="auto")
    annual, filled = products.sums["annual"].set_index("period"), products.filled.set_index("time")
    assert annual["complete"].to_dict() == {"2020/2021": False, "2021/2022": True, "2022/2023": False}
    assert annual["NEE"]["2021/2022"] == pytest.approx(
        filled.loc["2021-07":"2022-06", "NEE_F"].sum() * 1800 * 12.011e-6, abs=0.01
    )
    assert products.record.filter.thresholds.index.tolist() == [2020, 2021, 2022]


def test_spikes_go_and_their_neighbours_stay(tower):
    noon = [20 * 48 + 24, 30 * 48 + 24, 40 * 48 + 24]
    tower.loc[[row + step for row in noon for step in (-1, 1)], "FC"] = [
        -5,
        -5,
        MISSING,
        -5,
        MISSING,
        MISSING,
    ]
    tower.loc[noon, "FC"] = 39.9
    kept, screened = (record_of(tower, despike=despike).flux for despike in ("none", "auto"))
    assert (kept[noon] == 39.9).all() and np.isnan(screened[noon]).all()
    assert screened[[noon[0] - 1, noon[0] + 1, noon[1] + 1]].tolist() == [-5] * 3
    assert np.isnan(screened).sum() - np.isnan(kept).sum() < 0.005 * len(tower)


def test_a_saved_filler_fills_the_next_month_from_the_registry():
    raw = simulate(190)
    first, later = raw[100 * 48 : 160 * 48], raw[160 * 48 :].reset_index(drop=True)
    hidden = (later.index // 48 % 5 == 2) & (later["FC"] != MISSING) & (later["SW_IN"] > 10)
    truth, later = later["FC"], later.assign(FC=later["FC"].mask(hidden, MISSING))
    fitted = fluxml.fill_gaps(first, ustar=0.25, params=SMALL, out="fitted")
    uri = f"models:/{fitted.summary['model_name']}@champion"
    again = fluxml.fill_gaps(first, filler="fitted", track=False).filled
    pd.testing.assert_frame_equal(again, fitted.filled)

    filled = fluxml.fill_gaps(later, filler=uri, track=False).filled
    assert len(filled) == len(later) and filled["NEE_F"].notna().all()
    errors = filled[["NEE_F", "NEE_F_MDS"]].sub(truth, axis=0)[hidden].pow(2).mean()
    assert errors["NEE_F"] < errors["NEE_F_MDS"]
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model("fitted/model").predict(later), filled)
    for data, keys, message in [
        (later.drop(columns="TS"), {}, "no usable TS"),
        (later[::2].drop(columns="TIMESTAMP_END"), {}, "30 min"),
        (later, {"target": "LE"}, "is for NEE"),
        (later, {"method": "mds"}, "not fitted again"),
    ]:
        with pytest.raises(InputError, match=message):
            fluxml.fill_gaps(data, filler="fitted", track=False, **keys)
    with pytest.raises(InputError, match="would overwrite"):
        fluxml.fill_gaps(later, filler="fitted", out="fitted")


def test_a_filler_of_format_1_fills_as_it_did():
    folder = ROOT / "tests/fixtures/filler-1"
    filled = fluxml.fill_gaps(folder / "later.csv", filler=str(folder), track=False).filled
    expected = pd.read_csv(folder / "expected.csv")
    pd.testing.assert_frame_equal(filled[list(expected)], expected, atol=0.01)


def test_dates_of_cuts_help_inside_a_gap():
    raw, cuts = simulate(260)[130 * 48 :].reset_index(drop=True), [12, 35, 63, 88, 112]
    day, known = raw.index.to_numpy() / 48, raw["FC"] != MISSING
    since = day - np.array([-99, *cuts])[np.searchsorted(cuts, day - 0.5)] - 0.5
    truth = raw["FC"] + 0.9 * np.exp(-since / 10) * -raw["FC"].clip(upper=0)
    raw["FC"] = truth.where(known, MISSING)
    raw.loc[rows_of(61, 9), "FC"] = MISSING
    dates = [str(pd.Timestamp("2021-01-01") + pd.Timedelta(days=130 + cut))[:10] for cut in cuts]
    blind, told = (
        (products_of(raw, method="ml", learners=["residual"], events=events).filled["NEE_F"] - truth)[known]
        .loc[rows_of(61, 9)]
        .pow(2)
        .mean()
        for events in ([], dates)
    )
    assert told < 0.95 * blind  # both hold the noise of the measurements
