"""What an address shows by itself. This imports no database library, so that files are read without one."""

import os
from pathlib import Path

_SQLITE_HEADER = b"SQLite format 3\0"


def is_store(address: str | Path) -> bool:
    if "://" in str(address):
        return True
    path = Path(str(address).partition("?")[0]).expanduser()
    if not os.access(path, os.R_OK) or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
