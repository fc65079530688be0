"""The command that docs/architecture.md shows gets its folder, resuming, `--each` and tracking from the driver."""

import inspect
from pathlib import Path

import pandas as pd
import pytest

from fluxml.data.simulated.tower import simulate
from fluxml.execution import Executor
from fluxml.settings import Settings
from fluxml.studies.command import Command
from fluxml.studies.driver import drive, drive_each
from tests.execution.stage import all_runs
from tests.support import ROOT


class Keys(Settings):
    variable: str = "TA"


class Climatology(Command):
    name = "climatology"
    loss = "standard deviation"

    def prepare(self, table, context):
        return pd.Series(table.measured(self.settings.variable), table.time)

    def compute(self, values, context):
        by_hour = values.groupby(values.index.hour)
        context.run.log(metrics={"mean": values.mean()})
        return pd.DataFrame({"mean": by_hour.mean(), "sd": by_hour.std()})

    def write(self, hours, folder, context):
        hours.to_csv(folder / "hours.csv")
        return {"highest_hour": int(hours["mean"].idxmax())}

    def entries(self, hours):
        return pd.DataFrame({"model": ["hourly mean"], "loss": [hours["sd"].mean()], "chosen": [True]})


def test_the_driver_does_the_rest(tower, monkeypatch):
    command = Climatology(Keys())
    assert len(drive(command, tower, track=False).results) == 24 and not list(Path().iterdir())
    finished = drive(command, tower)
    assert (finished.folder / "hours.csv").exists() and 10 < finished.summary["highest_hour"] < 18
    assert [(run.info.run_id, *run.data.metrics) for run in all_runs()] == [
        (finished.summary["run_id"], "mean")
    ]

    sites = pd.concat(simulate(days=20, seed=seed).assign(site=name) for seed, name in enumerate("ABC"))
    computed, compute = [], Climatology.compute

    def interrupted_once(*arguments):
        computed.append(arguments)
        if len(computed) == 3:
            raise KeyboardInterrupt
        return compute(*arguments)

    monkeypatch.setattr(Climatology, "compute", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        drive_each(command, sites, finished.folder, Executor())
    assert (finished.folder / "hours.csv").exists()
    board = drive_each(command, sites, finished.folder, Executor())
    assert len(computed) == 4 and list(board.results.table["series"]) == ["A", "B", "C"]
    assert sorted(file.parent.name for file in finished.folder.rglob("hours.csv")) == ["A", "B", "C"]
    children = [
        run for run in all_runs() if run.data.tags.get("mlflow.parentRunId") == board.summary["run_id"]
    ]
    assert [list(run.data.metrics) for run in children] == [["mean"]] * 3


def test_the_manual_shows_this_command():
    assert inspect.getsource(Climatology) in (ROOT / "docs/architecture.md").read_text("utf-8")
