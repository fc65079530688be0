"""From a file's bytes to text in UTF-8."""

import io
import re
from collections.abc import Iterator

import charset_normalizer

from fluxml.errors import InputError
from fluxml.io.files.contents import CHUNK, joined

# A table has too few words to tell more encodings apart. Without ASCII, the library would not put UTF-8 first.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]
_REMEDY = "Save it as CSV in UTF-8, or name its encoding with --set data.encoding=NAME."


def as_utf8(source: str, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, with a line feed ending each line, and the encoding that it had."""
    if _is_clean(content):
        return content, "ascii"  # most large files; they need no decoding, which spares much of the time
    encoding = encoding or _encoding(source, content)
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding)
        return joined(chunk.encode() for chunk in _cleaned(text)), encoding
    except (UnicodeError, LookupError):
        raise InputError(f"{source} is not text in the encoding {encoding}. {_REMEDY}") from None


def _encoding(source: str, content: bytes) -> str:
    # At its default threshold, the library rejects what is unlike prose, as many tables are.
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    # It ranks by likeness to prose too, and so puts UTF-8 low for a table that is full of minus or degree signs.
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None:
        raise InputError(f"{source} is not text in UTF-8, UTF-16, GBK or Latin-1. {_REMEDY}")
    return match.encoding


def _is_clean(content: bytes) -> bool:
    """Whether converting it would change nothing that matters."""
    return content.isascii() and b"\0" not in content and not re.search(rb"\r(?!\n)", content)


def _cleaned(text: io.TextIOWrapper) -> Iterator[str]:
    while chunk := text.read(CHUNK):
        yield chunk.replace("\0", "").replace("\ufeff", "")
