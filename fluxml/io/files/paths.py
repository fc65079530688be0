"""The files that a user's paths mean, and their names."""

import glob
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from fluxml.errors import InputError

SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".rdb", ".xlsx", ".xls", ".parquet", ".nc", ".zrx", ".gz", ".zip"}

Parts = tuple[str, ...]  # of a path


def expand(paths: Sequence[str | Path]) -> dict[Path, bool]:
    """The files meant, each once, and whether the user named it (and not merely its folder)."""
    files: dict[Path, bool] = {}
    for given in paths:
        path = Path(given).expanduser()
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise InputError(f"{given} does not exist. Check the path.")
        for match in matches:
            if not match.is_dir():
                files[match] = True
            elif inside := sorted(filter(is_table, match.glob("*.*"))):
                files |= dict.fromkeys(inside, False)
            else:
                raise InputError(f"The folder {match} holds no file ending in {', '.join(sorted(SUFFIXES))}.")
    return files


def stem(source: str) -> str:
    """A file's name without its folder and endings."""
    path = PurePath(source)
    while path.suffix.lower() in SUFFIXES:
        path = path.with_suffix("")
    return path.name


def names_by_path(paths: Iterable[Parts], fewest: int = 1, taken: Iterable[str] = ()) -> dict[Parts, str]:
    """For each path a name of its own, from as few of its last parts as will do, such as `north-data`."""
    paths = list(dict.fromkeys(paths))
    used = set(taken)
    names: dict[Parts, str] = {}
    for length in range(fewest, max(map(len, paths), default=0) + 1):
        tails = {path: "-".join(path[-length:]) for path in paths}
        counts = Counter(tails.values())
        for path, tail in tails.items():
            if path not in names and counts[tail] == 1 and tail not in used:
                names[path] = tail
                used.add(tail)
    return {path: names.get(path, str(PurePath(*path))) for path in paths}


def file_names(files: Iterable[str | Path]) -> dict[str | Path, str]:
    """Each file's stem. Where files share one, it has the folders in front that tell them apart."""
    paths = {file: (*Path(file).resolve().parent.parts, stem(str(file))) for file in files}
    counts = Counter(path[-1] for path in paths.values())
    longer = names_by_path([path for path in paths.values() if counts[path[-1]] > 1], fewest=2)
    return {file: longer.get(path, path[-1]) for file, path in paths.items()}


def is_table(path: PurePath) -> bool:
    """Whether a file is named like a table. Hidden files and the lock files of open workbooks are not."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$"))
