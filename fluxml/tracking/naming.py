"""The name under which a model is registered. Models share one only if they predict the same thing at the same site."""

from itertools import chain, count
from typing import Any

from fluxml.data.identity import Identity
from fluxml.errors import InputError, StorageError
from fluxml.tracking import registry
from fluxml.tracking.connection import Connection
from fluxml.tracking.handover import Purpose, Registration
from fluxml.tracking.messages import Patience
from fluxml.tracking.registry import Registered
from fluxml.tracking.store import is_absent

SERIES = "fluxml.series"  # a version's tag, if it was fitted to one series among several
BEFORE_FITTING = Patience(failing=5, hanging=20)


def free_name(
    store: Connection, registration: Registration, purpose: Purpose, site: dict[str, Any] | None = None
) -> str:
    """The first of the registration's names that is nobody else's. A name that the user chose has to fit the purpose."""
    numbered = (f"{registration.names[-1]}-{number}" for number in count(2))
    for wanted in chain(registration.names, numbered):
        name = store.call(registry.valid_name, wanted)
        model = store.call(registry.look_up, name)
        if not (model and model.versions):
            break
        earlier = _described(store, model)
        if _is_a_namesake(store, registration.series, model, earlier):
            continue
        others = [other for other in map(_purpose, earlier) if other and not other.is_same(purpose)]
        if registration.shared and others:
            raise InputError(
                f"The registered model '{name}' {others[0]}, and this one {purpose}. Choose another registry.name."
            )
        if registration.shared or (not others and _is_same_site(earlier, site)):
            break
    return name


def check_claim(store: Connection, registration: Registration, purpose: Purpose) -> bool:
    """Refuse a chosen name that predicts something else. Returns False if the store cannot say; it is then asked later."""
    if is_absent():
        return False
    try:
        with store.with_patience(BEFORE_FITTING):
            free_name(store, registration, purpose)
    except StorageError:
        return False
    return True


def _described(store: Connection, model: Registered) -> list[dict[str, Any]]:
    """The metadata of the newest version and of the champion."""
    numbers = {max(model.versions), model.champion}
    return [store.call(registry.metadata, model.name, number) for number in numbers if number]


def _purpose(metadata: dict[str, Any]) -> Purpose | None:
    return Purpose(metadata["task"], metadata["targets"]) if {"task", "targets"} <= metadata.keys() else None


def _is_same_site(earlier: list[dict[str, Any]], site: dict[str, Any] | None) -> bool:
    """A model of version 0.2.0 does not know its site."""
    sites = [Identity(**each["site"]) for each in earlier if each.get("site")]
    return not (sites and site) or any(map(Identity(**site).is_same_site, sites))


def _is_a_namesake(store: Connection, series: str, model: Registered, earlier: list[dict[str, Any]]) -> bool:
    """Whether the name is that of another series, which differs from ours only in signs that a name cannot hold."""
    if not series:
        return False
    tagged = model.versions[max(model.versions)].tags.get(SERIES)
    stations = [name for each in earlier for name in (each.get("site") or {}).get("stations", [])]
    owners = [tagged] if tagged else stations
    if series in owners:
        return False
    spelling = store.call(registry.valid_name, series)
    return any(store.call(registry.valid_name, owner) == spelling for owner in owners)
