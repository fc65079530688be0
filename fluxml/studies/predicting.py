"""Predicting from files or a station store with a logged model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from fluxml.errors import InputError
from fluxml.io.export import write_csv
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.request import Request
from fluxml.sources.opening import Source, open_source
from fluxml.store.address import is_store
from fluxml.system.replacing import run_files


def predict_with(
    predictor: Predictor,
    data: Source,
    request: Request,
    scenarios: Sequence[Source],
    out: Path | None,
    report: Path | None,
) -> pd.DataFrame:
    table = open_source(data, predictor.layout)
    members = [open_source(scenario, predictor.layout) for scenario in scenarios]
    if out and report and out.resolve() == report.resolve():
        raise InputError(f"--out and --report are both {out}. Give them different names.")
    for option, path in (("--out", out), ("--report", report)):
        if path:
            _check_free(option, path, [file for each in (table, *members) for file in each.files])
    rows = predictor.predict(table, request, members)
    if out:
        with _writing("--out", out):
            write_csv(rows, out)
    if report:
        from fluxml.report.sections.outlook import prediction_page

        page = prediction_page(predictor, table, rows)
        with _writing("--report", report):
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text(page, encoding="utf-8")
    return rows


def _check_free(option: str, path: Path, inputs: list[Path]) -> None:
    if is_store(path):
        raise InputError(f"{option} {path} would overwrite a database. Choose another name.")
    if path.exists() and any(file.exists() and file.samefile(path) for file in inputs):
        raise InputError(f"{option} {path} would overwrite the input {path}. Choose another {option}.")
    if path.name in run_files(path.parent):
        raise InputError(f"{option} {path} would overwrite one of a run's results. Choose another name.")


@contextmanager
def _writing(option: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise InputError(f"{path} cannot be written: {failure.strerror}. Choose another {option}.") from None
