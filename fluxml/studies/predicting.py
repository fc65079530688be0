"""Predicting from files or a station store with a logged model."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fluxml.data.export import write_csv
from fluxml.data.read import read_table
from fluxml.data.store.address import is_store
from fluxml.data.store.source import read_store
from fluxml.errors import InputError
from fluxml.tracking.registry import load_predictor


def predict(model_uri: str, files: Sequence[str | Path], out: Path | None = None) -> pd.DataFrame:
    """The model's predictions with their 90 % intervals, also written to `out` if that is given."""
    if out and is_store(out):
        raise InputError(f"--out {out} would overwrite a database. Choose another name.")
    if out and out.exists() and any(Path(file).exists() and out.samefile(file) for file in files):
        raise InputError(f"--out {out} would overwrite the input file. Choose another name.")
    predictor = load_predictor(model_uri)
    read = read_store if any(map(is_store, files)) else read_table
    predictions = predictor.predict_table(read(files, predictor.layout))
    if out:
        try:
            write_csv(predictions, out)
        except OSError as failure:
            raise InputError(f"{out} cannot be written: {failure.strerror}. Choose another --out.") from None
    return predictions
