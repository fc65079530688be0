"""Comparing names as people type them."""

import re
import unicodedata
from functools import lru_cache

from fluxml.data.units import is_unit, stated

SITE_ID = re.compile(r"(?<![A-Za-z])[A-Z]{2}-[A-Z0-9x][A-Za-z0-9]{2}(?![A-Za-z0-9])")
_BRACKETED = re.compile(r"(.+?)[\s_]*(?:\[(.*)\]|[(（](.*)[)）])")
_AFTER_COMMA = re.compile(r"([^,(\[]+), *([^,()]+?)( \(.*\))?")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\0\ufeff\u200b]")
_QUOTED_FORMULA = re.compile(r"^'(?=[=+\-@\t\r])")


def tidy(text: str) -> str:
    """A name without stray spaces, and without the apostrophe that kept it from being a formula."""
    text = _QUOTED_FORMULA.sub("", _INVISIBLE.sub("", text).strip())
    return unicodedata.normalize("NFC", " ".join(text.split()))


def split_unit(header: str) -> tuple[str, str]:
    """The name and the unit in a header such as `TA (°C)` or `TA, °C`. `TS (5 cm)` is all name."""
    if (match := _AFTER_COMMA.fullmatch(header)) and is_unit(match[2]):
        return match[1], match[2]
    if match := _BRACKETED.fullmatch(header):
        name, square, round_ = match.groups()
        if is_unit(square or round_ or "") or (square and not square[0].isdigit()):
            return name, stated(square or round_)
    return header, ""


@lru_cache(2**14)
def key(header: str) -> str:
    """What is left of a header without its unit, letter case and choice of separators."""
    name = unicodedata.normalize("NFKC", split_unit(tidy(header))[0]).casefold()
    return re.sub(r"[\s._()\[\]-]+", "_", name).strip("_")
