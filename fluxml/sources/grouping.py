"""Which files make up which series, and what each series is called."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from fluxml.data.names import tidy
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.io.files.paths import Parts, file_names, names_by_path, stem
from fluxml.io.raw_table import NoTableError

_KIND_OF_DATA = re.compile(
    r"(?i)data|raw|processed|csv|files|inputs?|exports?|flux(es)?|(bio)?met|meteo|weather"
)
_PERIOD = re.compile(r"(?P<year>\d{4})([-_]\d\d)?")


@dataclass(frozen=True)
class _Unnamed:
    """A file that names no series. `years` are those of its first and last time, and none if it cannot be read."""

    file: Path
    years: tuple[int, ...] = ()

    @property
    def folder(self) -> Path:
        return self.file.resolve().parent


def group_files(
    files: Mapping[Path, bool], read: Callable[[Path], Table], by_file: bool
) -> dict[str, list[Path]]:
    """The files of each series. `files` tells whether the user named each, and `by_file` is `data.series: file`."""
    groups: dict[str, list[Path]] = defaultdict(list)
    unnamed = []
    own_names = file_names(files) if by_file else {}
    for file, asked_for in files.items():
        try:
            table = read(file)
        except InputError as refusal:
            if asked_for or not isinstance(refusal, NoTableError):
                unnamed.append(_Unnamed(file))  # its own job will fail, and say why
            continue
        if not table.named:
            unnamed.append(_Unnamed(file, (table.time.min().year, table.time.max().year)))
        elif by_file and table.series == [tidy(stem(file.name))]:
            groups[tidy(own_names[file])].append(file)
        else:
            for name in table.series:
                groups[name].append(file)
    for file, name in _names(unnamed, taken=set(groups)).items():
        groups[name].append(file)
    return dict(groups)


def _names(unnamed: list[_Unnamed], taken: set[str]) -> dict[Path, str]:
    """A file's series is called after its folder or, if all share a folder, after the file.

    Where that would give several sites one name, they are called after their paths instead.
    """
    by_folder = len({each.folder for each in unnamed if each.years}) > 1
    usual = {
        each.file: each.folder.name if by_folder and each.years else stem(each.file.name) for each in unnamed
    }
    site_of = _sites(unnamed)
    sites_called = defaultdict(set)
    for file, name in usual.items():
        sites_called[name].add(site_of[file])
    renamed = {site for sites in sites_called.values() if len(sites) > 1 for site in sites}
    kept = {name for file, name in usual.items() if site_of[file] not in renamed}
    new_names = names_by_path(sorted(renamed), taken=taken | kept)
    return {file: new_names.get(site_of[file], name) for file, name in usual.items()}


def _sites(unnamed: list[_Unnamed]) -> dict[Path, Parts]:
    """Each file's folder without the parts that name no place: `north/data` and `2020/north` are both `north`."""
    years: dict[Path, set[int]] = defaultdict(set)
    for each in unnamed:
        years[each.folder].update(each.years)
    return {
        each.file: tuple(part for part in each.folder.parts if _names_a_place(part, years[each.folder]))
        for each in unnamed
    }


def _names_a_place(part: str, years: set[int]) -> bool:
    """A number is a period if the data lies within a year of it. Otherwise it may be a gauge's number."""
    if period := _PERIOD.fullmatch(part):
        return any(abs(year - int(period["year"])) > 1 for year in years)
    return not _KIND_OF_DATA.fullmatch(part)
