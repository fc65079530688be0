"""What `sweep` returns if it had finished before: its result, read from its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from matplotlib.figure import Figure

from fluxml.api.loading import LoadedModel, load_model
from fluxml.api.results import one_of, plot_rows
from fluxml.errors import StorageError
from fluxml.io.export import read_written
from fluxml.report.page import html_view
from fluxml.sources.opening import Source
from fluxml.system.folders import copy_files
from fluxml.system.replacing import run_files
from fluxml.system.result_folder import read_summary, result_folder


@dataclass(frozen=True, repr=False)
class StoredResult:
    """It has what a `Result` has, except the fitted models that were not saved."""

    folder: Path
    summary: dict[str, Any]
    scores: pd.DataFrame
    predictions: pd.DataFrame
    trials: pd.DataFrame
    _shown_scores: pd.DataFrame
    _model: LoadedModel

    @classmethod
    def of(cls, folder: Path, summary: dict[str, Any]) -> Self:
        names = ["scores.csv", "predictions.csv", "trials.csv", "tables/scores.csv"]
        scores, predictions, trials, shown = (read_written(folder / name) for name in names)
        return cls(folder, summary, scores, predictions, trials, shown, load_model(folder))

    @property
    def best_model(self) -> str:
        return self.summary["best_model"]

    @property
    def verdict(self) -> list[str]:
        return self.summary["verdict"]

    def predict(self, data: Source, **keys: Any) -> pd.DataFrame:
        return self._model.predict(data, **keys)

    def plot(
        self, model: str | None = None, series: str | None = None, variable: str | None = None
    ) -> Figure:
        rows = self.predictions
        if model is None and "chosen" in rows:
            rows = rows[rows["chosen"]]
        else:
            rows = rows[rows["model"] == one_of(model or self.best_model, list(rows["model"].unique()))]
        predictor = self._model.predictor
        variable = one_of(variable or predictor.task.targets[0], predictor.task.targets)
        known = predictor.layout.variables.get(variable)
        label = f"{variable} ({known.unit})" if known and known.unit else variable
        return plot_rows(
            rows.sort_values("time", kind="stable"), series, variable, predictor.layout.step, label
        )

    def save(self, folder: str | Path) -> Path:
        if read_summary(self.folder).get("key") != self.summary["key"]:
            raise StorageError(
                f"Another run has replaced the results in {self.folder}. Call fluxml.sweep again."
            )
        names = run_files(self.folder)
        with result_folder(folder, "", files=names) as held:
            held.write(lambda stage: copy_files(self.folder, names, stage))
        if held.trouble:
            raise StorageError(held.trouble)
        return held.path

    def __repr__(self) -> str:
        return f"<Result: {self.verdict[0]}>"

    def _repr_html_(self) -> str:
        return html_view(self.verdict, self._shown_scores)
