"""Where a table comes from: files, a station store or a simulated example."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fluxml.data import simulated
from fluxml.data.options import DataOptions, Site
from fluxml.data.table import Table
from fluxml.errors import InputError, suggest
from fluxml.evaluation.study import Study
from fluxml.io.read import frame_to_table, read_table
from fluxml.passwords import holds_password
from fluxml.settings import nested
from fluxml.store.address import is_store


def read_source(data: Sequence[str | Path], options: DataOptions, site: Site, example: str | None) -> Table:
    """The table in `data`, or else in the files of the `options`, or else the simulated `example`."""
    if any(map(holds_password, options.files)):
        raise InputError(
            "data.files may not hold a database's password, because a study's settings are saved and logged. "
            "Put the password in PGPASSWORD."
        )
    files = data or options.files
    if any(map(is_store, files)):
        from fluxml.store.source import read_store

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


def example_table(name: str, options: DataOptions) -> Table:
    names = [
        module.name for module in pkgutil.iter_modules(simulated.__path__) if not module.name.startswith("_")
    ]
    if name not in names:
        raise InputError(f"There is no simulated example called '{name}'. {suggest(name, names)}")
    raw = importlib.import_module(f"{simulated.__name__}.{name}").simulate()
    return replace(frame_to_table(raw, options, f"simulated-{name}"), simulated=True)
