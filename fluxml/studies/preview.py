"""A first look at a user's files, before there is a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fluxml.data.read import read_table
from fluxml.data.table import Table
from fluxml.studies.config import Study


def read_with(files: Sequence[str | Path], overrides: Mapping[str, Any]) -> Table:
    """Read files as a study with these dotted keys would."""
    study = Study.parse({"name": "?", "target": "?"} | nested(overrides))
    return read_table(files, study.data, study.site.utc_offset)


def nested(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys as the blocks of a study file."""
    values: dict[str, Any] = {}
    for dotted, value in overrides.items():
        *parents, last = dotted.split(".")
        block = values
        for parent in parents:
            block[parent] = block[parent] if isinstance(block.get(parent), dict) else {}
            block = block[parent]
        block[last] = value
    return values
