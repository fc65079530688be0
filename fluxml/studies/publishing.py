"""Writing a study's results, its model and its report into a folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.card import CARD, ModelCard
from fluxml.evaluation.held_out import HELD_OUT, write_held_out
from fluxml.evaluation.results import Results
from fluxml.io.export import write_csv
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.request import Request
from fluxml.report.page import Section, write_report
from fluxml.report.sections.comparison import score_section, training_section
from fluxml.report.sections.methods import study_methods
from fluxml.report.sections.outlook import forecast_section
from fluxml.report.sections.predictions import overview_section, prediction_section
from fluxml.report.sections.provenance import data_section
from fluxml.report.sections.sites import series_sections
from fluxml.report.sections.verdict import verdict
from fluxml.studies.run_logging import metrics_of
from fluxml.system.folders import MODEL
from fluxml.system.versions import versions
from fluxml.tracking.model_folder import save_model
from fluxml.tracking.runs import Run


@dataclass(frozen=True)
class Extras:
    """What a command adds to the report, to the verdict (`remarks`) and to summary.json (`details`)."""

    sections: Sequence[Section] = ()
    remarks: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    methods: Sequence[str] = ()


def sentences_of(results: Results, remarks: Sequence[str] = ()) -> list[str]:
    headline, *others = verdict(results)
    return [headline, *remarks, *others]


def write_study(folder: Path, results: Results, extras: Extras, run: Run) -> dict[str, Any]:
    """Write the files, log the headline's scores to the run, and return the content of the summary."""
    setup = results.setup
    sentences = sentences_of(results, extras.remarks)
    write_csv(results.predictions(), folder / "predictions.csv")
    write_csv(results.scores, folder / "scores.csv")
    settings = setup.study.model_dump(mode="json", exclude={"preset", "presets"})
    (folder / "settings.yaml").write_text(
        yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "utf-8"
    )

    predictor = results.predictor()
    save_model(predictor, folder / MODEL, setup.source)
    ModelCard.of(results).write(folder / MODEL / CARD)
    write_held_out(results.chosen_rows(), folder / MODEL / HELD_OUT)

    forecast, absent = _forecast(predictor, setup.source)
    told = [*sentences, *absent]
    overview, *sections = _sections(results, extras)
    if forecast is None:
        sections = [overview, *sections]
    else:
        write_csv(forecast, folder / "forecast.csv")
        outlook = forecast_section(predictor.prepared(setup.source), forecast)
        first_figure = Section("", figures=outlook.figures[:1])
        other_figures = replace(outlook, text=(), figures=outlook.figures[1:])
        told = [*outlook.text, *told]
        sections = [first_figure, overview, other_figures, *sections]
    write_report(folder, f"{setup.study.name}: {setup.table.name}", told, sections)

    run.log(
        metrics=metrics_of(setup, results.headline),
        curves={name: curve for section in sections for name, curve in section.curves.items()},
        tags={"fluxml.best_model": results.best, "mlflow.note.content": " ".join(sentences)},
    )
    return _summary(results, sentences) | dict(extras.details)


def _sections(results: Results, extras: Extras) -> list[Section]:
    return [
        overview_section(results),
        score_section(results),
        *series_sections(results),
        prediction_section(results),
        training_section(results),
        *extras.sections,
        data_section(results),
        study_methods(results, versions(), extras.methods),
    ]


def _summary(results: Results, sentences: list[str]) -> dict[str, Any]:
    splits = [fold.setup.split.model_dump(exclude_defaults=True) for fold in results.folds]
    return {
        "best_model": results.best,
        "headline_model": results.chosen,
        "verdict": sentences,
        "simulated": results.setup.table.simulated,
        "inputs": results.saved.setup.task.inputs,
        "history": results.saved.setup.task.history,
        "split": splits[-1],
        "folds": splits,
        "untested": results.untested,
        "timings": {"models": {label: round(each.fit.seconds, 2) for label, each in results.scored.items()}},
    }


def _forecast(predictor: Predictor, table: Table) -> tuple[pd.DataFrame | None, list[str]]:
    """The steps beyond the end of the data, or why a forecast model cannot give them."""
    if predictor.task.family != "forecast":
        return None, []
    try:
        return predictor.predict(table, Request()), []
    except InputError as reason:
        return None, [f"There is no forecast beyond the data. {reason}"]
