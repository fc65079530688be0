"""Predicting from files or a station store with a logged model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fluxml.errors import InputError
from fluxml.folders import refuse_overwriting
from fluxml.io.export import write_csv
from fluxml.settings import nested
from fluxml.store.address import is_store
from fluxml.studies.sources import open_source
from fluxml.tracking.model_folder import load_predictor


def predict(
    model_uri: str,
    files: Sequence[str | Path],
    out: Path | None = None,
    keys: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """The model's predictions with their 90 % intervals, also written to `out` if that is given. `keys` are dotted."""
    if out and is_store(out):
        raise InputError(f"--out {out} would overwrite a database. Choose another name.")
    predictor = load_predictor(model_uri).with_keys(nested(keys or {}))
    table = open_source(files, predictor.layout)
    if out:
        refuse_overwriting(table.files, [out], out)
    predictions = predictor.predict_table(table)
    if out:
        try:
            write_csv(predictions, out)
        except OSError as failure:
            raise InputError(f"{out} cannot be written: {failure.strerror}. Choose another --out.") from None
    return predictions
