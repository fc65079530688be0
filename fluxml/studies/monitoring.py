"""`fluxml monitor`: a saved model against new measurements."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from fluxml.analysis.drift import error_findings, is_coarse
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.new_rows import Watch
from fluxml.execution.progress import Progress
from fluxml.io.export import write_csv
from fluxml.passwords import without_passwords
from fluxml.pipeline.task import Task
from fluxml.pipeline.tasks.estimate import Estimate
from fluxml.report.page import write_report
from fluxml.report.sections.monitoring import monitoring_sections, monitoring_verdict
from fluxml.settings import Settings, nested
from fluxml.sources.opening import Source, open_source
from fluxml.studies.command import Command, Context, Finished
from fluxml.studies.driver import drive
from fluxml.studies.run_logging import log_table
from fluxml.system.folders import MODEL
from fluxml.system.replacing import run_files
from fluxml.tracking.saved_models import load_saved

RETRAINING_FOLDS = 4


class MonitorCommand(Command[Table, tuple[Table, Watch], Watch]):
    name = "monitor"
    outputs: ClassVar[list[str]] = ["report.html", "predictions.csv"]

    def __init__(self, model_uri: str, keys: Mapping[str, Any]) -> None:
        super().__init__(Settings())
        self.shown_uri = without_passwords(model_uri)
        model = load_saved(model_uri)
        if not model.card.test_errors:
            raise InputError(f"{model_uri} keeps no record of its test to compare with. Run its study again.")
        self.model = model._replace(predictor=model.predictor.with_keys(nested(keys)))

    def read(self, source: Source, progress: Progress) -> Table:
        return open_source(source, self.model.predictor.layout)

    def prepare(self, data: Table, context: Context) -> tuple[Table, Watch]:
        """Only scoring the rows shows whether there are any that can be scored."""
        if context.out and f"{MODEL}/MLmodel" in run_files(context.out):
            raise InputError(f"--out {context.out} holds a model, which would be lost. Choose another --out.")
        return data, Watch.of(self.model, data)

    def compute(self, prepared: tuple[Table, Watch], context: Context) -> Watch:
        table, watch = prepared
        log_table(context.run, table, table.digest(), "eval")
        return watch

    def write(self, results: Watch, folder: Path, context: Context) -> dict[str, Any]:
        verdict = monitoring_verdict(results)
        sections = monitoring_sections(results)
        scores = results.scores(["variable"])
        write_csv(results.rows.drop(columns="unit"), folder / "predictions.csv")
        write_report(folder, f"{self.shown_uri} at {results.table.name}", verdict, sections)
        metrics = {
            f"{score}.{variable}" if len(scores) > 1 else score: value
            for (variable, score), value in scores.set_index("variable").stack().items()
        }
        context.run.log(
            {"model_uri": self.shown_uri, "seen_until": self.model.card.seen_until},
            metrics | {"drifted": results.drifted},
            sections[0].curves,
            {"fluxml.drifted": str(results.drifted), "mlflow.note.content": " ".join(verdict)},
        )
        return {
            "drifted": results.drifted,
            "retrain": retraining_options(results, self.model.predictor.task, self.shown_uri),
            "verdict": verdict,
            "model_uri": self.shown_uri,
            "aliases": [],
            "findings": results.findings.astype({"from": str, "to": str}).to_dict("records"),
            "scores": scores.to_dict("records"),
        }


def retraining_options(watch: Watch, task: Task, uri: str) -> list[str]:
    """Options for `fluxml run` under which a challenger is tested on the newest rows, and then learns them.

    Each quarter of the last year is predicted from all that came before it, so the challenger can show that it has
    learned a change. Annual and monthly records are tested on their newest rows as it is. If an estimate's errors
    have changed, its inputs may not show why, and the older years would outweigh the new rows without `follow_drift`.
    """
    if not watch.drifted:
        return []
    table = watch.table
    options = ["--set=registry.champion=true"]
    registered = re.fullmatch(r"models:/([\w.-]+)[/@].+", uri)
    if registered and watch.is_at_home:
        # The quotes are for YAML, which would read a name such as 2024 as a number.
        options.append(f"--set=registry.name='{registered[1]}'")
    if isinstance(task, Estimate) and (task.recency or not error_findings(watch.errors).empty):
        options.append("--set=follow_drift=true")
    if is_coarse(table.step_seconds):
        return options
    first, last = table.time.min(), table.time.max()
    test_from = max(last - pd.DateOffset(years=1), first + (last - first) / 2)
    return [*options, f"--set=split.test_from={test_from:%Y-%m-%d}", f"--set=split.folds={RETRAINING_FOLDS}"]


def monitor(
    model_uri: str, data: Source, out: str | Path | None = None, keys: Mapping[str, Any] | None = None
) -> Finished[Watch]:
    """`keys` are dotted, and say what differs for this data. The summary's `drifted` holds the outcome."""
    return drive(MonitorCommand(model_uri, keys or {}), data, out)
