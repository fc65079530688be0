"""The one runner: it fits, scores, tracks, registers and reports any study."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fluxml.data.export import write_csv
from fluxml.execution.executor import Executor
from fluxml.report.page import Section, write_report
from fluxml.studies.analyses import ANALYSES
from fluxml.studies.candidates import Candidate
from fluxml.studies.config import Study
from fluxml.studies.fitting import Progress, fit_candidates, held_out, silent
from fluxml.studies.logbook import log_candidate, log_study, metrics_of
from fluxml.studies.outputs import output_folder, staged, write_summary
from fluxml.studies.results import Results
from fluxml.studies.scoring import score_fit
from fluxml.studies.setup import Setup, set_up
from fluxml.studies.sources import load_table
from fluxml.studies.writeup.comparison import score_caption, score_section, score_table, training_section
from fluxml.studies.writeup.predictions import prediction_section
from fluxml.studies.writeup.provenance import data_section
from fluxml.studies.writeup.verdict import verdict
from fluxml.tracking.registry import register
from fluxml.tracking.runs import Run, parent_run


@dataclass(frozen=True)
class Finished:
    """A finished study: `summary` is the content of summary.json, and `table` the closing scores."""

    results: Results
    folder: Path
    summary: dict[str, Any]
    caption: str
    table: pd.DataFrame


def run_study(
    study: Study,
    data: Sequence[str | Path] = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Finished:
    """Carry out a study on the files `data`, or else on its own files or simulated example."""
    started = time.perf_counter()
    analyses = [ANALYSES[name].parse(options, f"analyses.{name}") for name, options in study.analyses.items()]
    progress("data", 0, 1)
    setup = set_up(study, load_table(study, data))
    for analysis in analyses:
        analysis.check(setup)
    progress("data", 1, 1)
    folder, executor = output_folder(out, study.name), executor or Executor()
    with parent_run(study.name, f"{study.name} {setup.table.name}") as run:
        log_study(run, setup)
        results = compare(run, setup, setup.candidates, executor, progress)
        sections = []
        for done, analysis in enumerate(analyses):
            progress("report", done, len(analyses) + 1)
            sections += analysis.run(results, executor, progress)
        finished = publish(run, results, sections, folder, started)
        progress("report", len(analyses) + 1, len(analyses) + 1)
    return finished


def compare(
    run: Run, setup: Setup, candidates: Sequence[Candidate], executor: Executor, progress: Progress
) -> Results:
    """Fit and score the candidates, logging each as a child run as soon as it is done."""
    cells, scored = held_out(setup), {}
    for fit in fit_candidates(setup, candidates, executor, progress):
        scored[fit.candidate.label] = score_fit(setup.task, cells, fit)
        log_candidate(run, setup, cells, scored[fit.candidate.label])
    return Results(setup, cells, {candidate.label: scored[candidate.label] for candidate in candidates})


def publish(
    run: Run,
    results: Results,
    sections: Sequence[Section],
    folder: Path,
    started: float,
    remarks: Sequence[str] = (),
    details: Mapping[str, Any] | None = None,
) -> Finished:
    """Register the best model and write the results.

    `sections` are added to the report, `remarks` to the verdict and `details` to summary.json.
    """
    setup, study = results.setup, results.setup.study
    headline, *others = verdict(results)
    sentences = [headline, *remarks, *others]
    common = [score_section(results), prediction_section(results), training_section(results)]
    model = register(
        run, results.predictor(), study.registry.name or _model_name(setup), study.registry.champion
    )
    run.log(
        metrics=metrics_of(setup, results.cells, results.scored[results.best]),
        curves={name: curve for section in sections for name, curve in section.curves.items()},
        tags={"fluxml.best_model": results.best, "mlflow.note.content": " ".join(sentences)},
    )
    with staged(folder, run) as stage:
        write_csv(results.predictions(), stage / "predictions.csv")
        write_csv(results.scores, stage / "scores.csv")
        settings = study.model_dump(mode="json", exclude={"preset", "presets"})
        (stage / "settings.yaml").write_text(
            yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "utf-8"
        )
        write_report(
            stage, f"{study.name}: {setup.table.name}", sentences, [*common, *sections, data_section(setup)]
        )
        seconds = {label: round(scored.fit.seconds, 2) for label, scored in results.scored.items()}
        content = {
            "best_model": results.best,
            "model_uri": model.uri,
            "model_name": model.name,
            "aliases": model.aliases,
            "verdict": sentences,
            "simulated": setup.table.simulated,
            "inputs": setup.task.inputs,
            "history": setup.task.history,
            "split": setup.split.model_dump(),
            "timings": {"total": round(time.perf_counter() - started, 2), "models": seconds},
        }
        summary = write_summary(stage, run, setup.digest, {**content, **(details or {})})
    return Finished(results, folder, summary, score_caption(results), score_table(results))


def _model_name(setup: Setup) -> str:
    """Models share a name, and so a champion, only if they predict the same thing at the same site."""
    study, site = setup.study, setup.study.site
    targets = [name for name in setup.task.targets if name.casefold() != study.name.casefold()]
    place = (
        [f"{site.latitude:.3f}N{site.longitude:.3f}E"] if None not in (site.latitude, site.longitude) else []
    )
    return "-".join([study.name, *targets, setup.table.name, *place])
