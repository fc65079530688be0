"""Where a table comes from: files, a station store or a simulated example."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fluxml.data.options import DataOptions, Site
from fluxml.data.read import read_table
from fluxml.data.simulated import example_table
from fluxml.data.store.address import is_store
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.passwords import holds_password
from fluxml.settings import nested
from fluxml.studies.config import Study


def read_source(data: Sequence[str | Path], options: DataOptions, site: Site, example: str | None) -> Table:
    """The table in `data`, or else in the files of the `options`, or else the simulated `example`."""
    if any(map(holds_password, options.files)):
        raise InputError(
            "data.files may not hold a database's password, because a study's settings are saved and logged. "
            "Put the password in PGPASSWORD."
        )
    files = data or options.files
    if any(map(is_store, files)):
        from fluxml.data.store.source import read_store

        return read_store(files, options, site.utc_offset)
    if files:
        return read_table(files, options, site.utc_offset)
    if example is None:
        raise InputError("The study names no data. Give --data FILE, or set data.files.")
    return example_table(example, options)


def load_table(study: Study, data: Sequence[str | Path]) -> Table:
    return read_source(data, study.data, study.site, study.example)


def preview(data: Sequence[str | Path], overrides: Mapping[str, Any]) -> Table:
    """The table that a study with these dotted keys would get."""
    return load_table(Study.parse({"name": "?", "target": "?"} | nested(overrides)), data)
