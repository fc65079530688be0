import numpy as np
import pandas as pd
import pytest

from fluxml.analysis import mic
from fluxml.analysis.lags import arrival_times, changes, lag_curves, outlets, travel_time
from fluxml.data.simulated._noise import red_noise
from tests.support import real_file


def test_mic_matches_the_reference_cases():
    cases = pd.read_csv(real_file("mic/mic_reference.csv")).groupby("case")
    expected = pd.read_csv(real_file("mic/mic_expected.csv")).set_index("case")["mic"].to_dict()
    assert {name: mic(rows["x"], rows["y"]) for name, rows in cases} == pytest.approx(expected, abs=1e-9)


def test_mic_sees_a_parabola_but_not_noise_or_a_constant():
    x, noise = np.random.default_rng(0).uniform(-1, 1, (2, 400))
    assert mic(np.append(x, np.nan), np.append(x**2, 1)) == pytest.approx(1)
    assert mic(x, noise) < 0.25
    assert mic(x, np.ones(400)) == 0


def test_planted_lags_and_the_order_are_recovered():
    rng = np.random.default_rng(0)
    wave = pd.Series(red_noise(rng, 1500, 20))
    delays = {"c": 7, "a": 0, "d": 9, "b": 3}
    levels = pd.DataFrame({name: wave.shift(lag) + rng.normal(0, 0.05, 1500) for name, lag in delays.items()})
    levels.loc[400:450, "b"] = np.nan
    found = arrival_times(levels, 12)
    assert list(found.index) == ["a", "b", "c", "d"]
    assert found.to_dict() == pytest.approx(delays, abs=0.1)
    assert lag_curves(levels["a"].to_numpy(), levels["b"].to_numpy(), 5).idxmax().tolist() == [3] * 4


def test_a_wave_takes_about_twelve_hours_from_bonn_to_duesseldorf():
    flows = pd.read_csv(real_file("river/rhine_6h.csv.gz")).pivot(
        index="time", columns="station", values="flow"
    )
    steps, _ = travel_time(changes(flows["Bonn"].to_numpy()), changes(flows["Düsseldorf"].to_numpy()), 20)
    assert 6 * steps == pytest.approx(12, abs=2)


def test_the_severns_tributaries_are_found():
    raw = pd.read_csv(real_file("river/severn_daily.csv.gz")).query("date < '2007'")
    assert outlets(raw.pivot(index="date", columns="station", values="flow"), 6, flows=True) == {
        "Buildwas": "Bewdley",
        "Bewdley": "Saxons Lode",
        "Knightsford Bridge": "Saxons Lode",
        "Saxons Lode": "Haw Bridge",
        "Evesham": "Haw Bridge",
    }
