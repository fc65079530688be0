"""The settings of sweeps that earlier releases stored.

Format 1 holds only what differed from the defaults of its day. `earlier_defaults.json` has those defaults, as
0.2.0 and 0.3.0 shipped them, and never changes.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from fluxml.data.splits import Split
from fluxml.evaluation.study import Study
from fluxml.studies.sweep_settings import (
    BUILT_IN,
    SWEPT,
    SweepSettings,
    differing,
    value_at,
)

# When a release adds a key whose default changes the trials, the value that gives the earlier ones goes here.
BEFORE_A_KEY_EXISTED = {
    "pooling": "plain",
    "split": {"folds": 1},
    "forecast": {"anomalies": False},
    "data": {"step": None},
}
UNRECORDED_IN_0_3 = [("pooling",), ("split", "folds")]  # its basis has only their effects


def with_later_keys(values: dict[str, Any]) -> dict[str, Any]:
    earlier = {
        name: value for name, value in BEFORE_A_KEY_EXISTED.items() if name in values or name != "forecast"
    }
    return _merged(earlier, values)


def upgraded(
    searches: list[dict[str, Any]], study: Study, asked: SweepSettings
) -> tuple[SweepSettings, list[Split] | None]:
    """The settings and, if known, the splits of a sweep of format 1. `searches` are its Optuna studies' attributes.

    It counts as stated whatever differs from what the built-in study that is now `asked` for had at the time.
    """
    release = "0.3.0" if "seconds" in searches[0] else "0.2.0"
    defaults = _earlier_defaults()[release]
    bases = {each["basis"]["the model"]: each["basis"] for each in searches}
    first = searches[0]["basis"]

    keys: dict[str, Any] = {"params": {}}
    spaces = {}
    for model, basis in bases.items():
        keys["params"][model] = _entries(basis, rf"'params\.{re.escape(model)}\.(.+)'")
        spaces[model] = _entries(basis, "'(.+)' in the space")
    keys |= _entries(first, r"the key '(\w+)'") | {"data": _entries(first, r"the key 'data\.(.+)'")}
    task = keys.get("task", "estimate")
    family = study.task_kind.family

    built_in = defaults["studies"].get(asked.values[BUILT_IN], {})
    plain = _merged(defaults["tasks"].get(task, {}), built_in.get("keys", {}))
    plain["params"] = {model: plain.get("params", {}).get(model, {}) for model in bases}
    if release == "0.3.0":
        for key in UNRECORDED_IN_0_3:
            known = value_at(asked.values if key in asked.stated else _merged(defaults["study"], plain), key)
            keys = _merged(_nested(key, known), keys)

    values = _spelled_out(keys, defaults, family)
    stated = differing(values, _spelled_out(plain, defaults, family))
    stated |= {("space", model) for model in bases if spaces[model] != defaults["spaces"][family].get(model)}
    stated.add(("--folds",))
    if set(bases) != set(built_in.get("all", defaults["all"][family])):
        stated.add((SWEPT,))
    options = {SWEPT: list(bases), "--folds": first.get("--folds", 1), BUILT_IN: asked.values[BUILT_IN]}
    settings = SweepSettings(with_later_keys(values | options | {"space": spaces}), frozenset(stated))
    return settings, [Split.parse(first["the split"])] if release == "0.2.0" else None


@cache
def _earlier_defaults() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name("earlier_defaults.json").read_bytes())


def _spelled_out(keys: dict[str, Any], defaults: dict[str, Any], family: str) -> dict[str, Any]:
    values = _merged(defaults["study"], keys)
    values["prepare"] = {
        name: defaults["steps"].get(name, {}) | own for name, own in values["prepare"].items()
    }
    values["params"] = {
        model: defaults["models"][family].get(model, {}) | own for model, own in keys["params"].items()
    }
    if family != "forecast":
        del values["forecast"]
    return values


def _entries(basis: dict[str, Any], pattern: str) -> dict[str, Any]:
    """The entries whose words match the pattern, by the name in its group."""
    return {match[1]: value for words, value in basis.items() if (match := re.fullmatch(pattern, words))}


def _nested(key: tuple[str, ...], value: Any) -> Any:
    return {key[0]: _nested(key[1:], value)} if key else value


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {name: _merged(old.get(name), value) for name, value in new.items()}
