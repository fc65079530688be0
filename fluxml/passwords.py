"""Keeping the passwords of addresses out of messages and stores."""

import io
import os
import re
import sys
from typing import Any, TextIO
from urllib.parse import unquote

# A path made of an address has lost one of its slashes.
_PASSWORD = re.compile(r"(?<=\w):/+[^/:\s]*:(?!\d+/)(\S+)@|[?&](?:ssl)?password=([^&\s'\"]+)")
_SHORTEST = 4  # a shorter password is hidden in its address only, as it may be part of any word


def holds_password(text: str) -> bool:
    return bool(_PASSWORD.search(re.sub(r"\s", "_", text)))


def without_passwords(text: str) -> str:
    """Those of this process's arguments and environment are also hidden where they stand alone."""
    for given in (*sys.argv, *(v for k, v in os.environ.items() if k.startswith(("MLFLOW_", "FLUXML_")))):
        for match in _PASSWORD.finditer(re.sub(r"\s", "_", given)):
            password = given[slice(*match.span(match.lastindex or 0))]
            for spelling in {password, unquote(password)} if len(password) >= _SHORTEST else ():
                text = text.replace(spelling, "***")
    return _PASSWORD.sub(lambda match: match[0].replace(match[1] or match[2], "***"), text)


class Censored:
    """A text stream that passes on no password, whichever library writes to it."""

    def __init__(self, stream: TextIO | io.TextIOBase) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(without_passwords(text) if isinstance(text, str) else text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
