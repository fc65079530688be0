"""Where a study's table comes from."""

from collections.abc import Sequence
from pathlib import Path

from fluxml.data.read import read_table
from fluxml.data.simulated import example_table
from fluxml.data.store.source import holds_password, is_store, read_store
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.studies.config import Study


def load_table(study: Study, data: Sequence[str | Path]) -> Table:
    if any(map(holds_password, study.data.files)):
        raise InputError(
            "data.files holds a database's password, and settings are logged. Put the password in "
            "PGPASSWORD, or give the URL with --data."
        )
    files = data or study.data.files
    if any(map(is_store, files)):
        if len(files) > 1:
            raise InputError("A station store cannot be combined with other data. Give --data once.")
        return read_store(files[0], study.data)
    if files:
        return read_table(files, study.data, study.site.utc_offset)
    if study.example is None:
        raise InputError(f"The study '{study.name}' names no data. Give --data FILE, or set data.files.")
    return example_table(study.example, study.data)
