"""Opening a source of data: files, a data frame, a station store or a simulated example."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fluxml.data import simulated
from fluxml.data.options import DataOptions, Site
from fluxml.data.table import Table
from fluxml.errors import InputError, suggest
from fluxml.io.read import frame_to_table, read_table
from fluxml.io.schema import InputSchema
from fluxml.io.sites import with_sites
from fluxml.passwords import holds_password
from fluxml.settings import nested
from fluxml.store.address import is_store

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame | Table


def paths_of(source: Source) -> list[str | Path]:
    """The files, folders, globs or addresses that a source names."""
    if isinstance(source, pd.DataFrame | Table):
        return []
    paths = [source] if isinstance(source, str | Path) else list(source)
    if not all(isinstance(path, str | Path) for path in paths):
        raise InputError(
            "Data is a path, a list of paths or one DataFrame. Join several frames with pandas.concat."
        )
    return paths


def open_source(
    source: Source, reading: DataOptions | InputSchema, site: Site | None = None, example: str | None = None
) -> Table:
    """The table in `source`, or else in the files of the options, or else the simulated `example`."""
    options = reading.options if isinstance(reading, InputSchema) else reading
    if any(map(holds_password, options.files)):
        raise InputError(
            "data.files may not hold a database's password, because a study's settings are saved and logged. "
            "Put the password in PGPASSWORD."
        )
    paths = paths_of(source) or options.files
    offset = site.utc_offset if site else None
    if isinstance(source, Table):
        table = source
    elif isinstance(source, pd.DataFrame):
        table = frame_to_table(source, reading, utc_offset=offset)
    elif any(map(is_store, paths)):
        from fluxml.store.source import read_store

        table = read_store(paths, reading, offset)
    elif paths:
        table = read_table(paths, reading, offset)
    elif example:
        table = _example(example, options)
    else:
        raise InputError("The study names no data. Give --data FILE, or set data.files.")
    return with_sites(table, options.sites)


def preview(source: Source, overrides: Mapping[str, Any]) -> Table:
    """The table that a study with these dotted keys would get."""
    keys = nested(overrides)
    if keys.keys() - {"data", "site"}:
        from fluxml.evaluation.study import Study

        Study.parse({"name": "?", "target": "?"} | keys)  # only to refuse a key that no study has
    return open_source(
        source, DataOptions.parse(keys.get("data", {}), "data"), Site.parse(keys.get("site", {}), "site")
    )


def _example(name: str, options: DataOptions) -> Table:
    names = [
        module.name for module in pkgutil.iter_modules(simulated.__path__) if not module.name.startswith("_")
    ]
    if name not in names:
        raise InputError(f"There is no simulated example called '{name}'. {suggest(name, names)}")
    raw = importlib.import_module(f"{simulated.__name__}.{name}").simulate()
    return replace(frame_to_table(raw, options, f"simulated-{name}"), simulated=True)
