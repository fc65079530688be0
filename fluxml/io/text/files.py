"""From the paths that a user gives to the bytes of each table file."""

import glob
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath

import charset_normalizer

from fluxml.errors import InputError
from fluxml.io.limits import check_bytes

SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".rdb", ".xlsx", ".xls", ".parquet", ".nc", ".zrx", ".gz", ".zip"}
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
# A table has too few words to tell more encodings apart. Without ASCII, the library would not put UTF-8 first.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]
_REMEDY = "Save it as CSV in UTF-8, or name its encoding with --set data.encoding=NAME."
_CHUNK = 2**18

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
            inside = sorted(filter(_is_table, match.glob("*.*"))) if match.is_dir() else None
            if inside == []:
                raise InputError(f"The folder {match} holds no file ending in {', '.join(sorted(SUFFIXES))}.")
            files |= dict.fromkeys(inside, False) if inside else {match: True}
    return files


def contents(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of the file or of each table file in it."""
    try:
        check_bytes(str(path), path.stat().st_size, path.stat().st_size)
        content = path.read_bytes()
        if content.startswith(GZIP):
            content = _gunzip(str(path), content)
        if not content.startswith(ZIP):
            yield str(path), content
            return
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_bytes(str(path), sum(member.file_size for member in archive.infolist()), len(content))
        if "xl/workbook.xml" in archive.namelist():
            yield str(path), content
            return
        names = sorted(name for name in archive.namelist() if _is_table(PurePath(name)))
        if not names:
            raise InputError(f"{path} holds no file ending in {', '.join(sorted(SUFFIXES))}.")
        for name in names:
            source, member = f"{path}/{name}", archive.read(name)
            yield source, _gunzip(source, member) if member.startswith(GZIP) else member
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as failure:
        cause = getattr(failure, "strerror", None) or failure
        raise InputError(f"{path} cannot be read: {cause}. Check it, or fetch it again.") from None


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


def as_utf8(source: str, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, with a line feed ending each line, and the encoding that it had."""
    encoding = encoding or _encoding(source, content)
    if _is_clean(content):
        return content, encoding  # most large files; sparing them a copy takes a fifth off the time
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding)
        return _joined(chunk.encode() for chunk in _cleaned(text)), encoding
    except (UnicodeError, LookupError):
        raise InputError(f"{source} is not text in the encoding {encoding}. {_REMEDY}") from None


def _encoding(source: str, content: bytes) -> str:
    # At its default threshold, the library rejects what is unlike prose, as many tables are.
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise InputError(f"{source} is not text in UTF-8, UTF-16, GBK or Latin-1. {_REMEDY}")
    return match.encoding


def _is_clean(content: bytes) -> bool:
    """Whether converting it would change nothing that matters."""
    return content.isascii() and b"\0" not in content and not re.search(rb"\r(?!\n)", content)


def _cleaned(text: io.TextIOWrapper) -> Iterator[str]:
    while chunk := text.read(_CHUNK):
        yield chunk.replace("\0", "").replace("\ufeff", "")


def _gunzip(source: str, content: bytes) -> bytes:
    packed = io.BytesIO(content)

    def chunks() -> Iterator[bytes]:
        with gzip.open(packed) as stream:
            while chunk := stream.read(_CHUNK):
                check_bytes(source, stream.tell(), packed.tell())
                yield chunk

    return _joined(chunks())


def _joined(chunks: Iterable[bytes]) -> bytes:
    """Unlike `bytes.join`, this never holds the whole twice."""
    whole = io.BytesIO()
    whole.writelines(chunks)
    return whole.getvalue()


def _is_table(path: PurePath) -> bool:
    """Hidden files and the lock files of open workbooks are none."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$"))
