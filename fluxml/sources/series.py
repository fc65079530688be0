"""The series of a source one at a time, so that many files never have to be in memory together."""

import threading
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fluxml.data.options import DataOptions, Site
from fluxml.data.table import Table
from fluxml.io.assembly.series import BY_FILE
from fluxml.io.files.paths import expand
from fluxml.io.sites import with_sites
from fluxml.sources.grouping import group_files
from fluxml.sources.opening import Source, open_source, paths_of
from fluxml.store.address import is_store


class SeriesSources:
    """`names` are the series, and `files` all files that are read, the site table among them."""

    def __init__(self, source: Source, options: DataOptions, site: Site, example: str | None) -> None:
        self._sites = options.sites
        self._site = site
        self._options = options.model_copy(update={"sites": None})
        self._lock = threading.Lock()
        # The table that was read last, and its files. It may hold the next series too.
        self._held: Table | None = None
        self._held_files: list[Path] = []

        paths = [] if isinstance(source, pd.DataFrame | Table) else paths_of(source) or options.files
        found = {} if any(map(is_store, paths)) else expand(paths)
        self.files = list(found)
        if isinstance(self._sites, str):
            self.files.append(Path(self._sites))
        if len(found) > 1:
            data_files = {
                file: asked_for for file, asked_for in found.items() if not self._is_site_table(file)
            }
            self._files_of = group_files(data_files, self._read, by_file=options.series == [BY_FILE])
        else:
            self._held = open_source(source, self._options, site, example)
            self._files_of = {name: [] for name in self._held.series}
        self.names = list(self._files_of)

    def table(self, name: str) -> Table:
        with self._lock:
            files = self._files_of[name]
            if self._held is None or self._held_files != files:
                self._held = None  # frees it before the next is read
                self._held = self._read(files)
                self._held_files = files
            table = self._held
        if len(table.series) > 1:
            table = table.select((table.frame["series"] == name).to_numpy())
        else:
            table = replace(table, frame=table.frame.assign(series=name))
        table = replace(table, name=name, sites=table.sites[table.sites.index == name])
        return with_sites(table, self._sites, all_or_some=False)

    def _read(self, files: Path | list[Path]) -> Table:
        return open_source(files, self._options, self._site)

    def _is_site_table(self, file: Path) -> bool:
        return isinstance(self._sites, str) and Path(self._sites).exists() and file.samefile(self._sites)
