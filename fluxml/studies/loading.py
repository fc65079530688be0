"""From a study's name or file, with its preset and the user's overrides, to checked settings."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from fluxml.analysis.scores import LABELS
from fluxml.errors import InputError, suggest
from fluxml.evaluation.study import Study
from fluxml.settings import nested
from fluxml.system.resources import bundled

# A mapping under these keys is one value: an override replaces it, where others are merged into.
_WHOLE = {"input_sets", "layout"}


class LoadedStudy(Study):
    """It remembers which keys the user wrote. A built-in study's own are defaults, and are not among them."""

    _written: dict[str, Any] = {}

    @property
    def written(self) -> dict[str, Any]:
        return self._written


def built_in_studies() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(bundled("projects").glob("*/study.yaml"))}


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as failure:
        raise InputError(f"{path} cannot be read as YAML: {failure}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold 'key: value' lines. A data file goes after --data.")
    return content


def load_study(study: str | Path | Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Study:
    """From a built-in name, a file or its keys. The dotted `overrides` win over the preset, and it over the file."""
    path = Path("study") if isinstance(study, Mapping) else built_in_studies().get(str(study), Path(study))
    if not (isinstance(study, Mapping) or path.is_file()):
        raise InputError(
            f"'{study}' is neither a study file nor a built-in study. {suggest(str(study), built_in_studies())}"
        )
    values = {"name": path.stem} | (nested(study) if isinstance(study, Mapping) else read_yaml(path))
    base = Study.parse({"target": "?"} | values)

    def beside(file: str) -> str:
        return file if "://" in file else str(path.parent / Path(file).expanduser())

    sites = {"sites": beside(base.data.sites)} if isinstance(base.data.sites, str) else {}
    formats = [beside(f) if isinstance(f, str) and Path(beside(f)).is_file() else f for f in base.data.format]
    values = _merged(
        values, {"data": {"files": list(map(beside, base.data.files)), "format": formats, **sites}}
    )

    overrides = dict(overrides or {})
    preset = overrides.get("preset", base.preset)
    if preset is not None:
        if str(preset) not in base.presets:
            raise InputError(f"The study has no preset '{preset}'. {suggest(str(preset), base.presets)}")
        values = _merged(values, base.presets[str(preset)])
    if "inputs" in overrides and not any(key.startswith("input_sets") for key in overrides):
        values.pop("input_sets", None)
    for key, value in overrides.items():
        *parents, last = key.split(".")
        block = reduce(_child, parents, values)
        block[last] = (
            value
            if last in _WHOLE or not (isinstance(value, dict) and value)
            else _merged(block.get(last), value)
        )
    checked = LoadedStudy.parse(values)
    checked._written = nested(overrides) if path in built_in_studies().values() else values
    for score in checked.scores:
        if score not in LABELS:
            raise InputError(f"There is no score called '{score}'. {suggest(score, LABELS)}")
    return checked


def _child(block: dict[str, Any], key: str) -> dict[str, Any]:
    """The mapping under `key`, made afresh so that YAML aliases do not share the change."""
    value = block.get(key)
    listed_switches = isinstance(value, list) and key in ("analyses", "prepare")
    block[key] = (
        dict(value) if isinstance(value, dict) else dict.fromkeys(value or []) if listed_switches else {}
    )
    return block[key]


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: value if key in _WHOLE else _merged(old.get(key), value) for key, value in new.items()}
