"""Writing a study's results, its model and its report into a folder."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.card import CARD, ModelCard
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
from fluxml.studies.outputs import Output, summary_of, write_summary
from fluxml.studies.run_logging import metrics_of
from fluxml.system.folders import MODEL, ResultFolder
from fluxml.system.versions import versions
from fluxml.tracking.model_folder import save_model


@dataclass(frozen=True)
class Extras:
    """What a command adds to the report, to the verdict (`remarks`) and to summary.json (`details`)."""

    sections: Iterable[Section] = ()
    remarks: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    methods: Sequence[str] = ()


def sentences_of(results: Results, remarks: Sequence[str] = ()) -> list[str]:
    headline, *others = verdict(results)
    return [headline, *remarks, *others]


def write_study(
    folder: ResultFolder, results: Results, extras: Extras, started: float, home: Path | None = None
) -> list[Section]:
    """The results and the model come first, so that an analysis that fails or is interrupted cannot cost them."""
    setup, study, sentences = results.setup, results.setup.study, sentences_of(results, extras.remarks)
    splits = [fold.setup.split.model_dump(exclude_defaults=True) for fold in results.folds]
    content = {
        "best_model": results.best,
        "headline_model": results.chosen,
        "model_uri": None,
        "model_name": None,
        "aliases": [],
        "verdict": sentences,
        "simulated": setup.table.simulated,
        "inputs": results.saved.setup.task.inputs,
        "history": results.saved.setup.task.history,
        "split": splits[-1],
        "folds": splits,
        "untested": results.untested,
    }
    summary = summary_of(setup.digest, {**content, **extras.details})
    seconds = {label: round(scored.fit.seconds, 2) for label, scored in results.scored.items()}

    def summarise(stage: Path) -> None:
        timings = {"total": round(time.perf_counter() - started, 2), "models": seconds}
        write_summary(
            stage, summary | {"model_uri": str((home or folder.path).absolute() / MODEL), "timings": timings}
        )

    predictor = results.predictor()
    forecast, absent = _forecast(predictor, setup.source)

    def write_results(stage: Path) -> None:
        write_csv(results.predictions(), stage / "predictions.csv")
        write_csv(results.scores, stage / "scores.csv")
        settings = study.model_dump(mode="json", exclude={"preset", "presets"})
        (stage / "settings.yaml").write_text(
            yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "utf-8"
        )
        if forecast is not None:
            write_csv(forecast, stage / "forecast.csv")
        save_model(predictor, stage / MODEL, setup.source)
        ModelCard.of(results).write(stage / MODEL / CARD)
        summarise(stage)

    folder.write(write_results)
    common = [
        overview_section(results),
        score_section(results),
        *series_sections(results),
        prediction_section(results),
        training_section(results),
    ]
    sections = [
        *common,
        *extras.sections,
        data_section(results),
        study_methods(results, versions(), extras.methods),
    ]
    told = [*sentences, *absent]
    if forecast is not None:
        outlook = forecast_section(predictor.prepared(setup.source), forecast)
        lead, rest = (
            Section("", figures=outlook.figures[:1]),
            replace(outlook, text=(), figures=outlook.figures[1:]),
        )
        told, sections = [*outlook.text, *told], [lead, sections[0], rest, *sections[1:]]
    folder.write(lambda stage: write_report(stage, f"{study.name}: {setup.table.name}", told, sections))
    folder.write(summarise)
    return sections


def _forecast(predictor: Predictor, table: Table) -> tuple[pd.DataFrame | None, list[str]]:
    """The steps beyond the end of the data, or why a forecast model cannot give them."""
    if predictor.task.family != "forecast":
        return None, []
    try:
        return predictor.predict(table, Request()), []
    except InputError as reason:
        return None, [f"There is no forecast beyond the data. {reason}"]


def publish(output: Output, results: Results, extras: Extras, started: float) -> None:
    """Write the study, and log the headline's scores to its run."""
    sections = write_study(output.folder, results, extras, started, output.home)
    output.run.log(
        metrics=metrics_of(results.setup, results.headline),
        curves={name: curve for section in sections for name, curve in section.curves.items()},
        tags={
            "fluxml.best_model": results.best,
            "mlflow.note.content": " ".join(sentences_of(results, extras.remarks)),
        },
    )
