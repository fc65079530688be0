import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.data.simulated._noise import red_noise


def uptake(light):
    return -20 * light / (light + 300)


def test_effects_recover_a_known_response_where_correlation_has_the_wrong_sign():
    rng, time = np.random.default_rng(0), pd.date_range("2021-04-01", periods=150 * 48, freq="30min")
    sun = np.sin(2 * np.pi * ((time.hour + time.minute / 60).to_numpy() - 6) / 24).clip(0)
    light = 900 * sun * rng.uniform(0.3, 1, len(time))
    dryness = (6 + light / 50 + 2 * red_noise(rng, len(time), 20)).clip(0)
    air, wind = 15 + 4 * red_noise(rng, len(time), 30), rng.uniform(1, 5, len(time))
    flux = uptake(light) + 0.3 * dryness + 3 * np.exp((air - 15) / 10) + rng.normal(0, 0.5, len(time))
    assert np.corrcoef(dryness, flux)[0, 1] < -0.5
    frame = pd.DataFrame(
        {"time": time, "NEE": flux, "SW_IN": light, "VPD [hPa]": dryness, "TA": air, "WS": wind}
    )
    keys = {
        "inputs": ["SW_IN", "VPD", "TA", "WS"],
        "models": ["ann", "boosting", "blend"],
        "repeats": 1,
        "history": 1,
    }
    fluxml.run("nee", frame, track=False, out="out", **keys)

    curves = dict(list(pd.read_csv("out/tables/effects.csv").groupby("input")))
    truths = {"SW_IN": uptake, "VPD": lambda x: 0.3 * x, "TA": lambda x: 3 * np.exp((x - 15) / 10)}
    for name, truth in truths.items():
        expected = truth(curves[name]["value"])
        assert np.ptp(curves[name]["effect"] - expected) < 0.2 * np.ptp(expected), name
    assert np.ptp(curves["WS"]["effect"]) < 0.2
    shares = pd.read_csv("out/tables/shares.csv", index_col="rows")
    assert shares.loc["Jun–Aug day"].idxmax() == "SW_IN" and shares.loc["Jun–Aug night"].idxmax() == "TA"
    assert shares.sum(axis=1).tolist() == pytest.approx([100] * len(shares))
    nights = pd.read_csv("out/tables/responses.csv").query("part == 'night'")
    assert nights["driver"].corr(nights["predicted"]) > 0.9
