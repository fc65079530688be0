"""The bytes of a file, or of each table file in an archive."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from fluxml.errors import InputError
from fluxml.io.files.paths import SUFFIXES, is_table
from fluxml.io.limits import check_bytes

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
CHUNK = 2**18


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
        names = sorted(name for name in archive.namelist() if is_table(PurePath(name)))
        if not names:
            raise InputError(f"{path} holds no file ending in {', '.join(sorted(SUFFIXES))}.")
        for name in names:
            source = f"{path}/{name}"
            member = archive.read(name)
            yield source, _gunzip(source, member) if member.startswith(GZIP) else member
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as failure:
        cause = getattr(failure, "strerror", None) or failure
        raise InputError(f"{path} cannot be read: {cause}. Check it, or fetch it again.") from None


def _gunzip(source: str, content: bytes) -> bytes:
    packed = io.BytesIO(content)

    def chunks() -> Iterator[bytes]:
        with gzip.open(packed) as stream:
            while chunk := stream.read(CHUNK):
                check_bytes(source, stream.tell(), packed.tell())
                yield chunk

    return joined(chunks())


def joined(chunks: Iterable[bytes]) -> bytes:
    """Unlike `bytes.join`, this never holds the whole twice."""
    whole = io.BytesIO()
    whole.writelines(chunks)
    return whole.getvalue()
