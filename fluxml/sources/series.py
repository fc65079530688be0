"""The series of a source one at a time, so that many files never have to be in memory together."""

import threading
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from fluxml.data.options import DataOptions, Site
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.io.sites import with_sites
from fluxml.io.text.files import expand, stem
from fluxml.io.text.raw_table import NoTableError
from fluxml.sources.opening import Source, open_source, paths_of
from fluxml.store.address import is_store


class SeriesSources:
    """Files that name no series are one for each folder or, if they share a folder, one for each file."""

    def __init__(self, source: Source, options: DataOptions, site: Site, example: str | None) -> None:
        self._sites, self._site, self._lock = options.sites, site, threading.Lock()
        self._options = options.model_copy(update={"sites": None})
        paths = paths_of(source) or (
            [] if hasattr(source, "columns") or isinstance(source, Table) else options.files
        )
        found = {} if any(map(is_store, paths)) else expand(paths)
        self.files = [*found, *([Path(self._sites)] if isinstance(self._sites, str) else [])]
        self._held: tuple[list[Path], Table] | None = None
        if len(found) > 1:
            self._files_of = self._grouped(found)
        else:
            self._held = [], open_source(source, self._options, site, example)
            self._files_of = {name: [] for name in self._held[1].series}
        self.names = list(self._files_of)

    def table(self, name: str) -> Table:
        with self._lock:
            files = self._files_of[name]
            if not self._held or self._held[0] != files:
                self._held = None
                self._held = files, open_source(files, self._options, self._site)
            table = self._held[1]
        if table.named:
            table = table.select((table.frame["series"] == name).to_numpy())
        else:
            table = replace(table, frame=table.frame.assign(series=name))
        table = replace(table, name=name, sites=table.sites[table.sites.index == name])
        return with_sites(table, self._sites, all_or_some=False)

    def _grouped(self, files: dict[Path, bool]) -> dict[str, list[Path]]:
        groups, unnamed = defaultdict(list), []
        for file, asked_for in files.items():
            if isinstance(self._sites, str) and Path(self._sites).exists() and file.samefile(self._sites):
                continue
            try:
                table = open_source(file, self._options, self._site)
            except InputError as refusal:
                if asked_for or not isinstance(refusal, NoTableError):
                    groups[stem(file.name)].append(file)  # its own job will fail, and say why
                continue
            for name in table.series if table.named else []:
                groups[name].append(file)
            unnamed += [] if table.named else [file]
        by_folder = len({file.resolve().parent for file in unnamed}) > 1
        for file in unnamed:
            groups[file.resolve().parent.name if by_folder else stem(file.name)].append(file)
        return dict(groups)
