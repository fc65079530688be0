"""Every task's target rows have the declared columns, and a new task gives only what it knows."""

import numpy as np
import pandas as pd
import pytest

from fluxml.data.simulated import province
from fluxml.data.windows import Windows
from fluxml.pipeline.target_rows import COLUMNS, FLAGS
from fluxml.pipeline.task import FittedTask, Samples, Task
from fluxml.pipeline.tasks import TASKS
from tests.evaluation.fitted import results_of, setup_of

FEWEST = {
    "time": pd.date_range("2020-01-01", periods=2),
    "series": ["a", "b"],
    "variable": "NEE",
    "observed": [1.0, np.nan],
}
NEE = {"inputs": ["LE", "H"], "models": ["ridge"], "calendar": False}


class Bare(Task):
    """It gives only the columns that have no default."""

    kind = "bare"
    family = "estimate"

    @classmethod
    def fit(cls, options, table, targets, split, models):
        task = cls(targets=targets, inputs=options.inputs, history=1, cycles=[])
        return FittedTask(task, {"": options.inputs}, [])

    def samples(self, table, site):
        x = Windows(table.matrix(self.inputs), tuple(self.inputs), table.position, np.arange(len(table)), 1)
        y = table.measured_or_nan(self.targets[0])
        rows = {
            "time": table.time,
            "series": table.frame["series"],
            "variable": self.targets[0],
            "observed": y,
        }
        return Samples(x, y[:, None], pd.DataFrame(rows))

    def wanted(self, table, samples):
        return np.arange(len(table))


def rows_of(columns):
    return Samples(None, np.zeros(2), pd.DataFrame(columns)).target_rows


def test_the_built_in_tasks_have_the_declared_columns_and_no_others(tower):
    for setup in (setup_of("nee", tower, NEE), setup_of("yield", province.simulate(), {})):
        assert set(setup.target_rows) == set(COLUMNS)


def test_what_a_task_leaves_out_gets_its_default_and_its_own_columns_stay():
    rows = rows_of(FEWEST | {"floor": [0, 1], "flag": ["out_of_range", "complete"], "own": [3, 4]})
    assert set(rows) == {*COLUMNS, "own"}
    assert rows["lowest"].tolist() == [0, 1]
    assert rows["first_time"].tolist() == rows["time"].tolist()
    assert rows[["origin", "last", "group"]].isna().all(axis=None)
    assert rows["flag"].cat.categories.tolist() == FLAGS
    assert rows["flag"].tolist() == ["out_of_range", "complete"]


def test_a_column_that_is_missing_or_of_another_type_is_named():
    with pytest.raises(TypeError, match="need the column 'observed'"):
        rows_of({name: values for name, values in FEWEST.items() if name != "observed"})
    with pytest.raises(TypeError, match="'whole' must hold booleans"):
        rows_of(FEWEST | {"whole": [1, 0]})


def test_a_task_that_gives_the_fewest_columns_is_scored_and_predicts(tower, monkeypatch):
    find = type(TASKS).__getitem__
    monkeypatch.setattr(
        type(TASKS), "__getitem__", lambda self, name: Bare if name == "bare" else find(self, name)
    )
    raw = tower.dropna(subset=NEE["inputs"])
    bare = results_of("nee", raw, NEE | {"task": "bare"})
    usual = results_of("nee", raw, NEE)
    assert list(bare.scores) == list(usual.scores) and "skill" not in bare.scores
    assert list(bare.predictions()) == list(usual.predictions()) and "origin" not in bare.predictions()

    both = bare.predictions().merge(usual.predictions(), on="time", suffixes=("", "_usual"))
    assert both["predicted"].corr(both["predicted_usual"]) > 0.99
    assert list(bare.predictor().predict_frame(raw)) == list(usual.predictor().predict_frame(raw))
