"""Writing a first study file for a user's data."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.preparation import PreparedStudy, plan_study
from fluxml.evaluation.study import FORMAT_VERSION, Study
from fluxml.io.variables.non_inputs import relatives
from fluxml.io.variables.vocabulary import COORDINATES
from fluxml.pipeline.inputs import uninformative
from fluxml.settings import nested
from fluxml.sources.opening import preview
from fluxml.system.result_folder import refuse_overwriting

LIKELY_TARGETS = ["NEE", "flow", "level", "yield", "CO2", "LE"]
USUALLY_FORECAST = {"flow", "level", "yield"}
WIDTH = 100

# The keys in the order in which they are written, each with its comment.
_COMMENTS = {
    "format_version": "",
    "name": "The MLflow experiment, and the start of the registered model's name.",
    "task": "estimate: the target at a time, from the inputs up to that time. forecast: its next steps.",
    "target": "One variable or a list. Only measured values are trained on and scored.",
    "inputs": "A list of variables, or {select: 8} to have eight chosen. What gives the target away is left out.",
    "horizon": "How many steps ahead to forecast.",
    "calendar": "Whether the models also know the time of day and of year.",
    "models": "The best of these on the validation period is registered.",
    "repeats": "How many seeds each random model is trained with.",
    "data": "Paths start from this file's folder. If a column or a unit above is wrong, add for example "
    "columns: {TA: my_column} or units: {TA: K}.",
}


def write_study(
    files: Sequence[str | Path], out: Path, overrides: Mapping[str, Any] | None = None, replace: bool = False
) -> Study:
    """Write a commented study file, once it is known to run on the files. `overrides` has dotted keys."""
    if out.exists() and not replace:
        raise InputError(f"{out} exists. Choose another --out, or add --force to replace it.")
    overrides = {**(overrides or {}), "data.files": [_relative(file, out.parent) for file in files]}
    table = preview(files, overrides)
    refuse_overwriting([*table.files, *files], [out], out)
    values = _first_guess(table, nested(overrides))
    setup = plan_study(Study.parse(values), table).folds[-1]
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(_text(values, setup), encoding="utf-8")
    except OSError as failure:
        raise InputError(f"{out} cannot be written: {failure.strerror}. Choose another --out.") from None
    return setup.study


def _relative(file: str | Path, folder: Path) -> str:
    if "://" in str(file):
        return str(file)
    path = Path(file).expanduser()
    return str(path) if path.is_absolute() else Path(os.path.relpath(path, folder.resolve())).as_posix()


def _usable(table: Table) -> list[str]:
    return [
        name
        for name, variable in table.variables.items()
        if not (variable.auxiliary or name in COORDINATES or uninformative(table.values(name)))
    ]


def _first_guess(table: Table, given: dict[str, Any]) -> dict[str, Any]:
    usable = _usable(table)
    measured = [
        name
        for name in usable
        if np.isfinite(table.measured(name)).any() and not table.variables[name].derived_from
    ]
    likely = [name for name in LIKELY_TARGETS if name in measured] or measured[-1:]
    if not (given.get("target") or likely):
        raise InputError(
            f"{table.name} has no measured variable to predict. 'fluxml inspect' shows what was read."
        )
    first = table.find(Study.parse({"name": "?", "target": likely} | given).target[0])
    others = set(usable) - relatives(table, first)
    ahead = "horizon" in given or not others or (first in USUALLY_FORECAST and "inputs" not in given)
    task = given.get("task", "forecast" if ahead else "estimate")
    guess = {"format_version": FORMAT_VERSION, "name": first.lower(), "task": task, "target": first}
    defaults = Study.parse(guess)
    guess |= {
        "inputs": {"select": 8},
        "calendar": True,
        "models": defaults.models,
        "repeats": defaults.repeats,
    }
    if table.conventions.series:
        given["data"] |= {"series": table.conventions.series}
    return guess | given


def _text(values: dict[str, Any], setup: PreparedStudy) -> str:
    if horizon := setup.task.horizon:
        values = values | {"horizon": horizon}
    lines = _overview(setup.table)
    for name in dict.fromkeys([*(name for name in _COMMENTS if name in values), *values]):
        block = values[name] if name != "data" else {"files": None} | values[name]
        lines += ["", *_comment(_COMMENTS.get(name, "")), _yaml(name, block)]
    if "split" not in values and not (setup.split.months or setup.split.own):
        edges = setup.split.edges
        lines += [
            "",
            *_comment("The periods that these data get. To move them, remove the # and edit the dates."),
        ]
        lines += ["# split:", f"#   validation_from: {_day(edges[1])}", f"#   test_from: {_day(edges[2])}"]
        lines += [f"#   test_to: {_day(edges[3] - pd.Timedelta(seconds=1), whole=True)}"]
    return "\n".join(lines) + "\n"


def _overview(table: Table) -> list[str]:
    lines = _comment(
        f"A fluxml study of {table.name}: {table.format} format, {len(table.series)} series, "
        f"{_day(table.time.min())} to {_day(table.time.max())}. Variables, with the share that is measured:"
    )
    usable = _usable(table)
    width = max(map(len, map(table.label, usable)), default=0)
    for name in usable:
        column = table.variables[name].column
        share = np.isfinite(table.measured(name)).mean()
        source = "" if column == name else f"  from {column.removeprefix('from ')}"
        lines.append(_printable(f"#   {table.label(name):<{width}}  {share:4.0%}{source}"))
    return lines


def _yaml(name: str, value: Any) -> str:
    flat = not isinstance(value, dict | list)
    text = yaml.safe_dump(
        {name: value},
        default_flow_style=False if flat else None,
        allow_unicode=True,
        sort_keys=False,
        width=WIDTH,
    )
    return text.rstrip()


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(_printable(text), WIDTH - 2)]


def _printable(text: str) -> str:
    """A line break in a user's name would end the comment."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _day(time: pd.Timestamp, whole: bool = False) -> str:
    return f"{time:%Y-%m-%d}" if whole or time == time.normalize() else f"{time:%Y-%m-%d %H:%M}"
