"""The one runner: it fits, scores, tracks, registers and reports any study."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.fitting import fit_candidates, held_out
from fluxml.evaluation.preparation import PreparedStudy, prepare_study
from fluxml.evaluation.results import Results
from fluxml.evaluation.scoring import score_fit
from fluxml.evaluation.study import Study
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.folders import MODEL
from fluxml.io.export import write_csv
from fluxml.report.page import Section, write_report
from fluxml.report.sections.comparison import score_caption, score_section, score_table, training_section
from fluxml.report.sections.predictions import prediction_section
from fluxml.report.sections.provenance import data_section
from fluxml.report.sections.verdict import verdict
from fluxml.studies.analyses import ANALYSES
from fluxml.studies.outputs import Output, open_output, summary_of, write_summary
from fluxml.studies.registration import check_registration, registration
from fluxml.studies.run_logging import log_candidate, log_study, metrics_of
from fluxml.studies.sources import load_table
from fluxml.tracking.model_folder import save_model
from fluxml.tracking.runs import Run


@dataclass(frozen=True)
class Finished:
    """A finished study: `summary` is the content of summary.json, and `table` the closing scores.

    `unsent` says what has not reached the tracking store, if anything. A sweep that had finished
    before is not fitted again, and has no `results`.
    """

    results: Results | None
    folder: Path
    summary: dict[str, Any]
    caption: str
    table: pd.DataFrame
    unsent: str = ""

    @classmethod
    def of(cls, results: Results, output: Output) -> "Finished":
        shown = score_caption(results), score_table(results)
        return cls(results, output.folder.path, output.summary, *shown, output.unsent)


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
    setup = prepare_study(study, load_table(study, data))
    for analysis in analyses:
        analysis.check(setup)
    check_registration(setup)
    progress("data", 1, 1)
    with (
        or_local(executor) as executor,
        open_output(
            out, study.name, setup.table.files, study.name, f"{study.name} {setup.table.name}"
        ) as output,
    ):
        log_study(output.run, setup)
        results = compare(output.run, setup, setup.candidates, executor, progress)

        def sections() -> Iterator[Section]:
            for done, analysis in enumerate(analyses):
                progress("report", done, len(analyses) + 1)
                yield from analysis.run(results, executor, progress)

        publish(output, results, sections(), started)
        progress("report", len(analyses) + 1, len(analyses) + 1)
    return Finished.of(results, output)


def compare(
    run: Run, setup: PreparedStudy, candidates: Sequence[Candidate], executor: Executor, progress: Progress
) -> Results:
    """Fit and score the candidates, logging each as a child run as soon as it is done."""
    target_rows, scored = held_out(setup), {}
    for fit in fit_candidates(setup, candidates, executor, progress):
        scored[fit.candidate.label] = score_fit(setup.task, target_rows, fit)
        log_candidate(run, setup, target_rows, scored[fit.candidate.label])
    return Results(setup, target_rows, {candidate.label: scored[candidate.label] for candidate in candidates})


def publish(
    output: Output,
    results: Results,
    sections: Iterable[Section],
    started: float,
    remarks: Sequence[str] = (),
    details: Mapping[str, Any] | None = None,
    key: str = "",
) -> None:
    """Write the results and the model, then the report; then track them and register the model.

    `sections` are added to the report, `remarks` to the verdict and `details` to summary.json.
    """
    setup, study, folder = results.setup, results.setup.study, output.folder
    headline, *others = verdict(results)
    sentences = [headline, *remarks, *others]
    content = {
        "best_model": results.best,
        "model_uri": None,
        "model_name": None,
        "aliases": [],
        "verdict": sentences,
        "simulated": setup.table.simulated,
        "inputs": setup.task.inputs,
        "history": setup.task.history,
        "split": setup.split.model_dump(),
    }
    summary = summary_of(setup.digest, {**content, **(details or {})})
    seconds = {label: round(scored.fit.seconds, 2) for label, scored in results.scored.items()}

    def summarise(stage: Path) -> None:
        timings = {"total": round(time.perf_counter() - started, 2), "models": seconds}
        write_summary(stage, summary | {"model_uri": str(folder.path.absolute() / MODEL), "timings": timings})

    def write_results(stage: Path) -> None:
        write_csv(results.predictions(), stage / "predictions.csv")
        write_csv(results.scores, stage / "scores.csv")
        settings = study.model_dump(mode="json", exclude={"preset", "presets"})
        (stage / "settings.yaml").write_text(
            yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "utf-8"
        )
        save_model(results.predictor(), stage / MODEL)
        summarise(stage)

    folder.write(write_results)
    common = [score_section(results), prediction_section(results), training_section(results)]
    every = [*common, *sections, data_section(setup)]
    folder.write(lambda stage: write_report(stage, f"{study.name}: {setup.table.name}", sentences, every))
    folder.write(summarise)
    output.run.log(
        metrics=metrics_of(setup, results.target_rows, results.scored[results.best]),
        curves={name: curve for section in every for name, curve in section.curves.items()},
        tags={"fluxml.best_model": results.best, "mlflow.note.content": " ".join(sentences)},
    )
    output.run.log_folder(folder, registration(setup, key))
