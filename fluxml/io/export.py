"""Writing tables for people and spreadsheets."""

from pathlib import Path

import pandas as pd

_FORMULA = r"^(?=[=+\-@\t\r])"


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which a spreadsheet takes no text for a formula: such text gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for column in frame.select_dtypes(["object", "string", "category"]):
        codes, texts = pd.factorize(frame[column])
        quoted = pd.Series(texts.astype(str), dtype=object).str.replace(_FORMULA, "'", regex=True)
        safe[column] = quoted.reindex(codes).to_numpy()
    safe.columns = pd.Index(frame.columns.astype(str), dtype=object).str.replace(_FORMULA, "'", regex=True)
    return safe.to_csv(index=False, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(to_csv(frame), encoding="utf-8", newline="")


def read_written(path: Path) -> pd.DataFrame:
    """A table that `write_csv` has written, with its times and its texts as they were."""
    texts = ["series", "variable", "model", "repeat"]
    frame = pd.read_csv(path, dtype=dict.fromkeys(texts, "str"), keep_default_na=False, na_values=[""])
    for column in frame.columns.intersection(texts):
        frame[column] = frame[column].str.replace(f"^'{_FORMULA[1:]}", "", regex=True)
    for column in frame.columns.intersection(["time", "origin"]):
        frame[column] = pd.to_datetime(frame[column].astype("str"), format="ISO8601")
    return frame
