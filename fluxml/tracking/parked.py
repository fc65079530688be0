"""A table as bytes, in which it waits in the outbox for the champion to be scored on it."""

import io
import json
from pathlib import Path

import pandas as pd

from fluxml.data.table import Conventions, Table, Variable

ROW = "fluxml:row"
FILLED = "fluxml:filled:"


def parked(table: Table) -> bytes:
    frame = table.frame.assign(**{ROW: table.rows}, **{FILLED + k: v for k, v in table.filled.items()})
    frame.attrs = {
        "variables": {name: each.model_dump(mode="json") for name, each in table.variables.items()},
        "conventions": table.conventions.model_dump(mode="json"),
        "files": list(map(str, table.files)),
        "sites": json.loads(table.sites.to_json(orient="index")),
        "plain": {name: getattr(table, name) for name in ("step", "name", "format", "named", "refused")},
    }
    return frame.to_parquet(use_dictionary=["series"], write_statistics=False)  # the rest only costs time


def unparked(content: bytes) -> Table:
    frame = pd.read_parquet(io.BytesIO(content))
    facts = frame.attrs
    marks = [name for name in frame.columns if name.startswith(FILLED)]
    frame.attrs = {}
    return Table(
        frame.drop(columns=[ROW, *marks]),
        {name: Variable(**fields) for name, fields in facts["variables"].items()},
        rows=frame[ROW].to_numpy(),
        filled={name.removeprefix(FILLED): frame[name].to_numpy() for name in marks},
        conventions=Conventions(**facts["conventions"]),
        files=tuple(map(Path, facts["files"])),
        sites=pd.DataFrame.from_dict(facts["sites"], "index"),
        **facts["plain"],
    )
