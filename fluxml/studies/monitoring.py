"""`fluxml monitor`: a saved model against new measurements."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fluxml.errors import InputError
from fluxml.evaluation.new_rows import Watch
from fluxml.io.export import write_csv
from fluxml.passwords import without_passwords
from fluxml.report.page import write_report
from fluxml.report.sections.monitoring import monitoring_sections, monitoring_verdict
from fluxml.settings import nested
from fluxml.sources.opening import Source, open_source
from fluxml.studies.outputs import open_output, summary_of, write_summary
from fluxml.studies.run_logging import log_table
from fluxml.studies.runner import Finished
from fluxml.system.folders import MODEL
from fluxml.tracking.saved_models import load_saved


def monitor(
    model_uri: str, data: Source, out: str | Path | None = None, keys: Mapping[str, Any] | None = None
) -> Finished:
    """`keys` are dotted, and say what differs for this data. The summary's `drifted` holds the outcome."""
    if out and (Path(out, MODEL).exists() or Path(out).resolve() == Path(model_uri).resolve()):
        raise InputError(f"--out {out} holds a model, which would be lost. Choose another --out.")
    model = load_saved(model_uri)
    model = model._replace(predictor=model.predictor.with_keys(nested(keys or {})))
    if not model.card.test_errors:
        raise InputError(f"{model_uri} keeps no record of its test to compare with. Run its study again.")
    table = open_source(data, model.predictor.layout)
    watch, shown = Watch.of(model, table), without_passwords(model_uri)
    verdict, sections, title = monitoring_verdict(watch), monitoring_sections(watch), f"monitor {table.name}"
    scores = watch.scores(["variable"])
    content = {
        "drifted": watch.drifted,
        "verdict": verdict,
        "model_uri": shown,
        "aliases": [],
        "findings": watch.findings.astype({"from": str, "to": str}).to_dict("records"),
        "scores": scores.to_dict("records"),
    }

    def write(stage: Path) -> None:
        write_csv(watch.rows.drop(columns="unit"), stage / "predictions.csv")
        write_report(stage, f"{shown} at {table.name}", verdict, sections)
        write_summary(stage, summary_of(table.digest(), content))

    with open_output(out, "monitor", table.files, "monitor", title) as output:
        output.folder.write(write)
        log_table(output.run, table, table.digest(), "eval")
        totals = scores.set_index("variable").stack()
        output.run.log(
            {"model_uri": shown, "seen_until": model.card.seen_until},
            {
                f"{score}.{name}" if len(scores) > 1 else score: value
                for (name, score), value in totals.items()
            }
            | {"drifted": watch.drifted},
            sections[0].curves,
            {"fluxml.drifted": str(watch.drifted), "mlflow.note.content": " ".join(verdict)},
        )
        output.run.log_folder(output.folder)
    caption = "The new rows, beside the test at the same time of year."
    return Finished(None, output.folder.path, output.summary, caption, scores, output.unsent)
