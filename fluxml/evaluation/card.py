"""What a saved model keeps of its study: the rows it has seen, its test scores and its inputs' climate."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import pandas as pd

from fluxml.analysis.drift import climate_of, error_sums, input_statistics
from fluxml.data.splits import Role
from fluxml.errors import check_format
from fluxml.evaluation.results import Results
from fluxml.pipeline.step import Step
from fluxml.pipeline.steps import STEPS
from fluxml.settings import Settings

FORMAT_VERSION = 1
CARD = "card.json"

Columns = dict[str, list[Any]]


class ModelCard(Settings):
    """No row after `seen_until` has been trained on or has decided anything.

    `steps` are all of the study's, also those that only make or screen the target.
    """

    format_version: int = FORMAT_VERSION
    seen_until: datetime
    objective: str = "rmse"
    steps: dict[str, dict[str, Any]] | None = None
    params: dict[str, str] = {}
    test_errors: Columns = {}
    climate: Columns = {}

    @classmethod
    def of(cls, results: Results) -> Self:
        setup = results.saved.setup
        table = setup.table
        rows = setup.target_rows
        seen_until = rows["time"][rows["role"].isin([Role.TRAIN, Role.VALIDATION])].max()
        predictor = results.predictor()
        fit = results.saved.winner.fit
        inputs = [name for name in predictor.task.needs if name not in setup.task.targets]
        statistics = input_statistics(table.frame[table.time <= seen_until], inputs, table.step_seconds)
        errors = error_sums(results.chosen_rows(), table.step_seconds, "season")
        return cls(
            seen_until=seen_until.to_pydatetime(),
            objective=setup.study.objective,
            steps={name: step.model_dump(mode="json") for name, step in setup.steps.items()},
            params={name: str(value) for name, value in fit.settings.items()},
            test_errors={str(name): errors[name].tolist() for name in errors},
            climate={str(name): values.tolist() for name, values in climate_of(statistics).items()},
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = json.loads(path.read_bytes())
        check_format(f"The model's {CARD}", stored.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
        return cls.parse(stored, CARD)

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(), encoding="utf-8")

    def study_steps(self) -> dict[str, Step]:
        return {name: STEPS[name](**fields) for name, fields in (self.steps or {}).items()}

    def reference(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return pd.DataFrame(self.test_errors), pd.DataFrame(self.climate)
