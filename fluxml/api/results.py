"""What `run`, `sweep` and `fill_gaps` return."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from fluxml.api.loading import LoadedModel
from fluxml.errors import InputError, suggest
from fluxml.evaluation.results import Results
from fluxml.report.figures import fit
from fluxml.report.figures import gapfill as gapfill_figures
from fluxml.report.page import html_view
from fluxml.report.sections import gapfill
from fluxml.report.sections.comparison import score_table
from fluxml.report.sections.predictions import best_measured
from fluxml.report.style import styled
from fluxml.sources.opening import Source
from fluxml.studies import driver
from fluxml.studies.command import AnyCommand
from fluxml.studies.gapfill.command import Filled, GapfillCommand
from fluxml.studies.publishing import sentences_of
from fluxml.tower.products import Products
from fluxml.tower.whole_tower import TowerProducts


@dataclass(frozen=True, repr=False, kw_only=True)
class Written:
    """`folder` and `summary` are None if the call has written nothing."""

    folder: Path | None = None
    summary: dict[str, Any] | None = None


@dataclass(frozen=True, repr=False)
class Result(Written):
    """A study's outcome. A sweep's also has its `trials`."""

    results: Results
    _command: AnyCommand
    _computed: Any  # what the command writes from
    trials: pd.DataFrame | None = None
    _remarks: Sequence[str] = ()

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
        return sentences_of(self.results, self._remarks)

    def predict(self, data: Source, **keys: Any) -> pd.DataFrame:
        """Predict with the best model, as `load_model(...).predict` does."""
        return LoadedModel(self.results.predictor()).predict(data, **keys)

    def plot(
        self, model: str | None = None, series: str | None = None, variable: str | None = None
    ) -> Figure:
        """Observed and predicted on the test rows: by default for the headline and the best-measured series."""
        setup = self.results.setup
        rows = self.results.scored_rows(one_of(model or self.results.chosen, list(self.results.compared)))
        variable = one_of(variable or setup.task.targets[0], setup.task.targets)
        return plot_rows(rows, series, variable, setup.table.step, setup.table.label(variable))

    def __repr__(self) -> str:
        return f"<Result: {self.verdict[0]}>"

    def _repr_html_(self) -> str:
        return html_view(self.verdict, score_table(self.results))

    def save(self, folder: str | Path) -> Path:
        """Write what the command would have written, the report included. Nothing is tracked."""
        return driver.save(self._command, self.results.setup.source, self._computed, folder)


@dataclass(frozen=True, repr=False)
class FilledGaps(Written):
    """A tower's filled record and its sums."""

    _command: GapfillCommand
    _computed: Filled

    @property
    def tower(self) -> TowerProducts:
        return self._computed.tower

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

    def save(self, folder: str | Path) -> Path:
        """Write what the command would have written, the report included. Nothing is tracked."""
        return driver.save(self._command, self._computed.source, self._computed, folder)


def plot_rows(rows: pd.DataFrame, series: str | None, variable: str, step: str, label: str) -> Figure:
    if series:
        rows = rows[rows["series"] == one_of(series, list(rows["series"].unique()))]
    _, shown = best_measured(rows, variable)
    return styled(fit.series, shown, step, label)


def one_of(name: str, choices: list[str]) -> str:
    if name not in choices:
        raise InputError(f"The results have no '{name}'. {suggest(name, choices)}")
    return name
