"""What `run`, `sweep` and `fill_gaps` return."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from fluxml.api.loading import LoadedModel
from fluxml.data.table import Table
from fluxml.errors import InputError, StorageError, suggest
from fluxml.evaluation.results import Results
from fluxml.execution.local import or_local
from fluxml.io.export import write_csv
from fluxml.report.figures import fit
from fluxml.report.figures import gapfill as gapfill_figures
from fluxml.report.page import html_view
from fluxml.report.sections import gapfill
from fluxml.report.sections.comparison import score_table
from fluxml.report.sections.predictions import best_measured
from fluxml.report.style import styled
from fluxml.sources.opening import Source
from fluxml.studies.gapfill.workflow import OpenTower, write_products
from fluxml.studies.publishing import Extras, sentences_of, write_study
from fluxml.studies.runner import analysed
from fluxml.system.folders import ResultFolder, result_folder
from fluxml.tower.products import Products
from fluxml.tower.whole_tower import TowerProducts


@dataclass(frozen=True, repr=False, kw_only=True)
class Saved:
    """`folder` and `summary` are those of a tracked run, and None for any other."""

    folder: Path | None = None
    summary: dict[str, Any] | None = None

    def save(self, folder: str | Path) -> Path:
        """Write what the command would have written, the report included. Nothing is tracked."""
        with result_folder(folder, "", self._source.files) as held:
            self._write(held)
        if held.trouble:
            raise StorageError(held.trouble)
        return held.path

    @property
    def _source(self) -> Table:
        raise NotImplementedError

    def _write(self, folder: ResultFolder) -> None:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Result(Saved):
    """A study's outcome. A sweep's also has its `trials`."""

    results: Results
    trials: pd.DataFrame | None = None
    extras: Extras = field(default_factory=Extras)

    @property
    def best_model(self) -> str:
        """The model that was best on validation rows."""
        return self.results.best

    @property
    def scores(self) -> pd.DataFrame:
        """The content of scores.csv."""
        return self.results.scores

    @property
    def predictions(self) -> pd.DataFrame:
        """The content of predictions.csv: every model on the measured test rows."""
        return self.results.predictions()

    @property
    def verdict(self) -> list[str]:
        return sentences_of(self.results, self.extras.remarks)

    def predict(self, data: Source, **keys: Any) -> pd.DataFrame:
        """Predict with the best model, as `load_model(...).predict` does."""
        return LoadedModel(self.results.predictor()).predict(data, **keys)

    def plot(
        self, model: str | None = None, series: str | None = None, variable: str | None = None
    ) -> Figure:
        """Observed and predicted on the test rows: by default for the headline and the best-measured series."""
        table, targets = self.results.setup.table, self.results.setup.task.targets
        rows = self.results.scored_rows(_one_of(model or self.results.chosen, list(self.results.compared)))
        if series:
            rows = rows[rows["series"] == _one_of(series, list(rows["series"].unique()))]
        variable = _one_of(variable or targets[0], targets)
        return styled(fit.series, best_measured(rows, variable)[1], table.step, table.label(variable))

    def __repr__(self) -> str:
        return f"<Result: {self.verdict[0]}>"

    def _repr_html_(self) -> str:
        return html_view(self.verdict, score_table(self.results))

    @property
    def _source(self) -> Table:
        return self.results.setup.source

    def _write(self, folder: ResultFolder) -> None:
        with or_local(None) as executor:
            extras = Extras(analysed(self.results, executor)) if self.trials is None else self.extras
            write_study(folder, self.results, extras, time.perf_counter())
        if (trials := self.trials) is not None:
            folder.write(lambda stage: write_csv(trials, stage / "trials.csv"))


@dataclass(frozen=True, repr=False)
class FilledGaps(Saved):
    """A tower's filled record and its sums."""

    tower: TowerProducts
    opened: OpenTower

    @property
    def products(self) -> Products:
        """The first flux's. `tower.fluxes` has them all."""
        return self.tower.first

    @property
    def fluxnet(self) -> pd.DataFrame:
        """The content of fluxnet.csv."""
        return self.tower.fluxnet()

    @property
    def filled(self) -> pd.DataFrame:
        """The content of filled.csv."""
        return self.tower.filled

    @property
    def annual(self) -> pd.DataFrame:
        """The sums of the years, with their intervals. `tower.sums` also has the days and months."""
        return self.tower.sums["annual"]

    @property
    def scores(self) -> pd.DataFrame:
        """Each method's errors in the artificial gaps."""
        return self.tower.scores

    @property
    def verdict(self) -> list[str]:
        return gapfill.verdict(self.tower)

    def plot(self) -> Figure:
        """The record before and after filling, by day and time of day."""
        target = self.products.settings.target
        filled = self.filled.set_index("time")
        versions = {"Measured": filled[target], "Filled": filled[f"{target}_F"]}
        return styled(gapfill_figures.fingerprints, versions, self.products.record.table.label(target))

    def __repr__(self) -> str:
        return f"<FilledGaps: {self.verdict[0]}>"

    def _repr_html_(self) -> str:
        return html_view(self.verdict, gapfill.headline(self.tower))

    @property
    def _source(self) -> Table:
        return self.opened.source

    def _write(self, folder: ResultFolder) -> None:
        write_products(folder, self.tower, self.opened, time.perf_counter())


def _one_of(name: str, choices: list[str]) -> str:
    if name not in choices:
        raise InputError(f"The results have no '{name}'. {suggest(name, choices)}")
    return name
