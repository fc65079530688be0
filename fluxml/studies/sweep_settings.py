"""The settings that a sweep's trials depend on, with every default spelled out, and which of them the user stated.

A sweep stores both. When it is resumed, what the user stated must be the same, and all else is taken from the store.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from fluxml.evaluation.study import Study
from fluxml.models import registry
from fluxml.pipeline.steps import STEPS
from fluxml.settings import Settings
from fluxml.studies.loading import LoadedStudy, built_in_studies, load_study
from fluxml.tuning.space import SearchSpace

Key = tuple[str, ...]  # the path to a value in nested dictionaries

# The study keys that no trial's value depends on, and that may therefore change when a sweep is resumed.
INCIDENTAL = {
    *("format_version", "name", "models", "baselines", "featured", "variants", "repeats", "scores"),
    *("example", "analyses", "registry", "preset", "presets"),
}
INCIDENTAL_DATA = {"files", "sites"}  # their content is compared instead
INCIDENTAL_PARAMS = {"device", "random_state"}
SWEPT = "the list of models"
BUILT_IN = "the built-in study and its preset"
ABSENT = object()


@dataclass(frozen=True)
class SweepSettings:
    """`values` has the study's keys, the swept models' `params` and `space`, and the options that bear on trials."""

    values: dict[str, Any]
    stated: frozenset[Key]

    @classmethod
    def of(
        cls,
        study: Study,
        spaces: Mapping[str, SearchSpace],
        folds: int,
        own_spaces: Collection[str],
        named: bool,
    ) -> Self:
        """`own_spaces` are the models whose space the user gave, and `named` says whether the user listed the models."""
        family = study.task_kind.family
        values = study.model_dump(mode="json", exclude=INCIDENTAL | ({"forecast"} - {family}))
        values["data"] = _without(values["data"], INCIDENTAL_DATA)
        values["prepare"] = {
            name: STEPS[name].parse(options, f"prepare.{name}").model_dump(mode="json")
            for name, options in study.prepare.items()
        }
        values["params"] = {}
        for model in spaces:
            kind = registry(family)[model]
            params = kind(**kind.checked(study.params.get(model, {}), model)).get_params(deep=False)
            values["params"][model] = _without(params, INCIDENTAL_PARAMS)
        values["space"] = {model: space.described() for model, space in spaces.items()}
        values |= {SWEPT: list(spaces), "--folds": folds, BUILT_IN: built_in_of(study)}

        written = _stated_keys(study)
        stated = {key for key in written if key[0] in values and not _is_incidental(key, spaces)}
        stated |= {("--folds",), (BUILT_IN,), *(("space", model) for model in own_spaces)}
        if named or ("models",) in written:
            stated.add((SWEPT,))
        return cls(json.loads(json.dumps(values, default=str)), frozenset(stated))

    def stated_with(self, asked: Self) -> tuple[dict[str, Any], dict[str, Any]]:
        """These values and the `asked` ones for each key that either states, by the words for that key."""
        keys = set()
        for key in self.stated | asked.stated:
            if key[0] == "space":  # a message names the one setting that differs
                keys |= {
                    (*key, name) for each in (self, asked) for name in each.values["space"].get(key[1], {})
                }
            elif not (
                key[0] == "data" and key[1] not in self.values["data"]
            ):  # the data's digest judges a new key
                keys.add(key)
        ordered = sorted(keys, key=lambda key: (key != (SWEPT,), key))
        return (
            {_in_words(key): _comparable(self.values, key) for key in ordered},
            {_in_words(key): _comparable(asked.values, key) for key in ordered},
        )

    def differences(self, asked: Self) -> list[str]:
        """These values, as KEY=VALUE, where the `asked` ones are others."""
        found = []
        for key in leaves(self.values):
            value = value_at(self.values, key)
            if value_at(asked.values, key) not in (value, ABSENT):
                found.append(f"{'.'.join(key)}={json.dumps(value, ensure_ascii=False)}")
        steps = [name for name in asked.values["prepare"] if name not in self.values["prepare"]]
        found += [f"prepare.{name}=false" for name in steps]
        steps = [name for name in self.values["prepare"] if name not in asked.values["prepare"]]
        return found + [f"prepare.{name}=true" for name in steps]

    def restore(self, study: Study, asked: Self) -> tuple[Study, dict[str, SearchSpace]]:
        """The study and the spaces with these values in place of the `asked` ones. Keys of a later date stay."""
        keys = study.model_dump(mode="json")
        for name in (self.values.keys() & asked.values.keys() & keys.keys()) - {"prepare", "params"}:
            stored = self.values[name]
            is_block = isinstance(getattr(study, name), Settings) and isinstance(stored, dict)
            keys[name] = keys[name] | _changes(stored, asked.values[name]) if is_block else stored
        keys["prepare"] = {
            name: study.prepare.get(name, {}) | _changes(stored, asked.values["prepare"].get(name))
            for name, stored in self.values["prepare"].items()
        }
        for model, stored in self.values["params"].items():
            if changes := _changes(stored, asked.values["params"].get(model)):
                keys["params"][model] = keys["params"].get(model, {}) | changes
        swept = self.values[SWEPT]
        if swept != asked.values[SWEPT]:
            left_out = {*swept, *asked.values[SWEPT], *study.baselines, "blend"}
            rivals = [model for model in study.models if model not in left_out]
            keys["models"] = [*swept, *study.baselines, *rivals, *(["blend"] if len(swept) > 1 else [])]
            keys["variants"] = _without(keys["variants"], swept)
        return Study.parse(keys), {
            model: SearchSpace.from_description(self.values["space"][model]) for model in swept
        }


def digest_of(content: Any) -> str:
    text = content if isinstance(content, str) else json.dumps(content, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def built_in_of(study: Study) -> str | None:
    """Such as `nee` or `nee/paper`. Its keys are defaults, which a release may change."""
    if study.name not in built_in_studies():
        return None
    return f"{study.name}/{study.preset}" if study.preset in load_study(study.name).presets else study.name


def leaves(values: Mapping[str, Any]) -> Iterator[Key]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from ((name, *key) for key in leaves(value))
        else:
            yield (name,)


def value_at(values: Any, key: Key) -> Any:
    for name in key:
        if not isinstance(values, dict) or name not in values:
            return ABSENT
        values = values[name]
    return values


def differing(one: dict[str, Any], other: dict[str, Any]) -> set[Key]:
    """The keys that only one has, or whose values differ."""
    return {key for key in [*leaves(one), *leaves(other)] if value_at(one, key) != value_at(other, key)}


def _stated_keys(study: Study) -> set[Key]:
    """What the user wrote, and all else that sets the study apart from the one that fluxml would have made."""
    if built_in := built_in_of(study):
        name, _, preset = built_in.partition("/")
        plain = load_study(name, {"preset": preset or None})
    else:
        plain = load_study({"task": study.task, "target": "?"})
    keys = study.model_dump(mode="json", exclude_unset=True)
    stated = differing(keys, plain.model_dump(mode="json", exclude_unset=True))
    if isinstance(study, LoadedStudy):
        stated |= {key for key in leaves(study.written) if value_at(keys, key) is not ABSENT}
    return stated


def _is_incidental(key: Key, swept: Collection[str]) -> bool:
    if key[0] == "params":
        return len(key) < 3 or key[1] not in swept or key[2] in INCIDENTAL_PARAMS
    return key[0] == "data" and (len(key) < 2 or key[1] in INCIDENTAL_DATA)


def _comparable(values: dict[str, Any], key: Key) -> Any:
    """A step that is only switched on is compared by that, as its options are defaults."""
    value = value_at(values, key)
    if key[0] == "prepare" and len(key) == 2:
        return value is not ABSENT
    return None if value is ABSENT else value


def _in_words(key: Key) -> str:
    if key[0] == "space":
        return f"{key[1]}'s '{key[2]}' in the space"
    return key[0] if key[0] in (SWEPT, BUILT_IN, "--folds") else f"the key '{'.'.join(key)}'"


def _changes(stored: dict[str, Any], asked: dict[str, Any] | None) -> dict[str, Any]:
    """The stored values that differ from the asked ones, or all of them if none were asked for."""
    if asked is None:
        return stored
    return {name: value for name, value in stored.items() if asked.get(name, value) != value}


def _without(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}
