"""A first look at a user's files, and a first study file for them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fluxml.data.read import read_table
from fluxml.data.table import Table
from fluxml.studies.config import Study
from fluxml.studies.loading import parse_assignments


def read_with(files: Sequence[str | Path], assignments: Sequence[str]) -> Table:
    """Read files as a study with these `KEY=VALUE` settings would."""
    study = Study.parse({"name": "?", "target": "?"} | _nested(parse_assignments(assignments)))
    return read_table(files, study.data, study.site.utc_offset)


def _nested(overrides: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for dotted, value in overrides.items():
        *parents, last = dotted.split(".")
        block = values
        for parent in parents:
            block[parent] = block[parent] if isinstance(block.get(parent), dict) else {}
            block = block[parent]
        block[last] = value
    return values
