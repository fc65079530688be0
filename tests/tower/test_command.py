import json
import math
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient
from typer.testing import CliRunner

from fluxml.cli import app
from tests.support import fluxml


def gapfill(*arguments):
    return CliRunner().invoke(app, ["gapfill", *arguments], catch_exceptions=False)


def test_a_simulated_year_from_the_command_to_the_run():
    done = gapfill("", "--method", "mds", "--ustar", "auto", "--out", "out")
    assert "simulated" in done.stdout
    filled, summary = pd.read_csv("out/filled.csv"), json.loads(Path("out/summary.json").read_text("utf-8"))
    assert list(filled)[:8] == ["time", "NEE", "NEE_F", "NEE_F_QC", "lower", "upper", "GPP", "RECO"]
    assert (filled["RECO"] - filled["GPP"] - filled["NEE_F"]).abs().max() < 1e-3
    assert summary["ustar_threshold"] == pytest.approx(0.25, abs=0.06)  # the simulated tower's
    year = summary["annual"]["2021"]
    assert year["lower"] < year["NEE"] == pytest.approx(filled["NEE_F"].sum() * 1800 * 12.011e-6, abs=0.01)
    assert year["sd_ustar"] > 0.3
    both = math.hypot(year["sd_filling"], year["sd_ustar"])
    assert year["upper"] - year["NEE"] == pytest.approx(1.645 * both, rel=1e-3)
    assert pd.read_csv("out/daily.csv")["NEE"].sum() == pytest.approx(year["NEE"], abs=0.01)
    assert {path.stem for path in Path("out/figures").iterdir()} == {
        "cumulative",
        "months",
        "fingerprints",
        "errors",
        "ustar-2021",
    }

    client = MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    run = client.get_run(summary["run_id"])
    assert (run.info.status, run.data.metrics["NEE.2021"]) == ("FINISHED", pytest.approx(year["NEE"]))
    assert {"filled.csv", "fluxnet.csv", "report.html"} <= {
        each.path for each in client.list_artifacts(run.info.run_id)
    }


def test_options_and_keys_reach_a_part_of_a_file(tower):
    tower.rename(columns={"H": "sensible"}).to_csv("tower.csv", index=False)
    options = [
        "--target",
        "H",
        "--start",
        "2021-05-01",
        "--end",
        "2021-05-20",
        "--set",
        "data.columns.H=sensible",
    ]
    done = gapfill("tower.csv", "--method", "mds", *options, "--out", "out")
    filled, summary = pd.read_csv("out/filled.csv"), json.loads(Path("out/summary.json").read_text("utf-8"))
    assert (filled["time"][0], filled["H_F"].count()) == ("2021-05-01 00:00:00", 20 * 48)
    assert (summary["ustar_threshold"], summary["annual"]["2021"]["H"]) == (None, None)
    assert "2021 is incomplete" in done.stdout


def test_a_bad_option_is_one_message_and_leaves_nothing():
    done = fluxml("gapfill", "--ustar", "high", status=2)
    assert done.stderr.count("\n") == 1 and "auto, none" in done.stderr
    assert not list(Path().iterdir())


def test_times_in_utc_give_the_same_result_as_the_sites_own_clock(tower):
    local = pd.to_datetime(tower.pop("TIMESTAMP_START").astype(str))
    tower = tower.drop(columns="TIMESTAMP_END")
    tower.assign(time=local).to_csv("local.csv", index=False)
    tower.assign(time=(local - pd.Timedelta(hours=8)).dt.tz_localize("UTC")).to_csv("utc.csv", index=False)
    site = ["--latitude", "45", "--longitude", "120", "--utc-offset", "8"]
    for name in ("local", "utc"):
        gapfill(f"{name}.csv", "--method", "mds", "--ustar", "0.25", *site, "--out", name)
    pd.testing.assert_frame_equal(pd.read_csv("utc/filled.csv"), pd.read_csv("local/filled.csv"))


def test_a_tower_can_be_filled_again_on_one_store(tower_file):
    quick = [str(tower_file), "--ustar", "0.25", "--method", "ml", "--set", "learners=[boosting]"]
    for version in (1, 2):
        assert f"models:/gapfill-NEE-XX-Sim/{version}" in gapfill(*quick).stdout
    assert "Nothing is waiting" in fluxml("sync").stdout
