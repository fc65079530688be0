"""Where a study's table comes from."""

from collections.abc import Sequence
from pathlib import Path

from fluxml.data.read import read_table
from fluxml.data.simulated import example_table
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.studies.config import Study


def load_table(study: Study, data: Sequence[str | Path]) -> Table:
    if files := data or study.data.files:
        return read_table(files, study.data)
    if study.example is None:
        raise InputError(f"The study '{study.name}' names no data. Give --data FILE, or set data.files.")
    return example_table(study.example, study.data)
