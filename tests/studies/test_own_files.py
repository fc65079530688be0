"""From a user's own files to a study's results."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fluxml.cli import app
from fluxml.errors import InputError
from fluxml.evaluation.preparation import plan_study
from fluxml.sources.opening import open_source
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from fluxml.studies.starter import write_study

QUICK = {"models": ["ridge"], "baselines": [], "repeats": 1, "analyses": {}}


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def setup_from(path):
    study = load_study(path)
    return plan_study(study, open_source([], study.data, study.site)).folds[-1]


def test_inspect_shows_what_was_understood():
    Path("a.csv").write_text("date,Tair (K)\n01/02/2020,283.15\n02/02/2020,\n04/02/2020,285.15\n")
    shown = " ".join(command("inspect", "a.csv", "--set", "data.day_first=true").split())
    assert "Period 2020-02-01 00:00:00 to 2020-02-04 00:00:00 Step 1 d, 3 rows" in shown
    assert "TA Tair (K) °C, from K 50.0 % 2 d 11" in shown
    found = json.loads(command("inspect", "a.csv", "--json", "--set", "data.day_first=true"))
    assert (found["step_seconds"], found["variables"]["TA"]["present"]) == (86400, 2)


def test_init_writes_a_study_that_sets_up_from_its_own_folder(tower_file):
    command(
        "init",
        tower_file.name,
        "--target",
        "le",
        "--inputs",
        "NETRAD, TA",
        "--out",
        "s/le.yaml",
        "--set",
        "seed=4",
    )
    setup = setup_from("s/le.yaml")
    assert (setup.task.targets, setup.task.inputs, setup.study.seed) == (["LE"], ["NETRAD", "TA"], 4)
    text = Path("s/le.yaml").read_text(encoding="utf-8")
    head, split = text.split("# split:")
    Path("s/le.yaml").write_text(f"{head}split:{split.replace('#', '')}", encoding="utf-8")
    assert setup_from("s/le.yaml").split.test_from == setup.split.test_from


def test_init_forecasts_a_lone_series():
    depth = np.random.default_rng(0).normal(size=60).cumsum()
    pd.DataFrame({"year": range(1950, 2010), "depth": depth}).to_csv("lake.csv", index=False)
    write_study(["lake.csv"], Path("study.yaml"))
    task = setup_from("study.yaml").task
    assert (task.kind, task.targets) == ("forecast", ["depth"])


def test_init_overwrites_nothing_and_writes_nothing_that_would_fail(tower_file):
    Path("study.yaml").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        write_study([tower_file], Path("study.yaml"))
    with pytest.raises(InputError, match="overwrite the input"):
        write_study([tower_file], tower_file, replace=True)
    with pytest.raises(InputError, match="no variable 'LEE'"):
        write_study([tower_file], Path("study.yaml"), {"target": "LEE"}, replace=True)
    assert Path("study.yaml").read_text() == "mine"


def test_a_chinaflux_workbook_gives_the_result_of_its_fluxnet_twin(tower):
    tower = tower.iloc[: 48 * 20]
    tower.to_csv("twin.csv", index=False)
    time, values = pd.to_datetime(tower["TIMESTAMP_START"].astype(str)).dt, tower.mask(tower == -9999)
    stamp = {"年": time.year, "月": time.month, "日": time.day, "时": time.hour, "分": time.minute}
    flux = {"CO2通量": values["FC"] * 0.04401, "潜热通量": values["LE"], "显热通量": values["H"]}
    weather = {"冠层上方空气温度": values["TA"], "冠层上方空气湿度": values["RH"], "净辐射": values["NETRAD"]}
    pd.DataFrame(stamp | flux).fillna(-99999).to_excel("通量.xlsx", index=False)
    units = pd.DataFrame([dict(zip(weather, ["℃", "%", "W/m2"], strict=True))])
    pd.concat([units, pd.DataFrame(stamp | weather)])[[*stamp, *weather]].to_excel("气象.xlsx", index=False)
    study = load_study("nee", QUICK | {"inputs": ["LE", "H", "RH", "EA", "NETRAD"]})
    results = []
    for out, files in {"china": ["通量.xlsx", "气象.xlsx"], "fluxnet": ["twin.csv"]}.items():
        run_study(study, files, out)
        results.append(pd.read_csv(f"{out}/predictions.csv").drop(columns="series"))
    assert len(results[0]) > 100
    pd.testing.assert_frame_equal(*results, atol=1e-5)


def test_any_name_stays_text_from_init_to_the_report(tower):
    target, driver, station = "=通量/../<b>$x^$", "@light: #1, {é}", "-<script>站</script>\\"
    raw = tower.iloc[: 48 * 20].assign(station=station).rename(columns={"LE": target, "NETRAD": driver})
    raw[["TIMESTAMP_START", "station", target, driver, "TA"]].to_csv("a.csv", index=False)
    write_study(["a.csv"], Path("study.yaml"), QUICK | {"target": target, "analyses": ["correlation"]})
    run_study(load_study("study.yaml"), [], "out")
    first = pd.read_csv("out/predictions.csv").iloc[0]
    assert (first["variable"], first["series"]) == (f"'{target}", f"'{station}")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;站" in page
    assert "<script>站" not in page
    assert "<b>$x" not in page
