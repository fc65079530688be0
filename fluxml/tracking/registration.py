"""Registering a model: its name, its version and, last, its aliases."""

import json
from pathlib import Path
from typing import Any

from fluxml.tracking import registry
from fluxml.tracking.champions import find, own_turn
from fluxml.tracking.connection import Connection
from fluxml.tracking.events import KEY
from fluxml.tracking.handover import Purpose, Registration
from fluxml.tracking.messages import StoredRun

DECISION = "fluxml.gate"  # a version's tag, once the gate has dealt with it: what it found, in words


def register(
    store: Connection, run: StoredRun, folder: Path, registration: Registration, table: str
) -> dict[str, Any]:
    """Make the model in `folder` the challenger, and put it to the gate. Returns what a summary says of the version.

    Doing this again, or after a kill at any point, gives the same version and moves no alias a second time.
    """
    # Imported late: they bring the numerical libraries, which most commands that sync never need.
    from fluxml.tracking.gate import gate
    from fluxml.tracking.naming import SERIES, free_name

    own = registry.metadata_in(folder / "MLmodel")
    card = json.loads((folder / "card.json").read_bytes()) if (folder / "card.json").exists() else {}
    tags = {
        KEY: registration.key,
        SERIES: registration.series,
        "task": own["task"],
        "targets": ", ".join(own["targets"]),
        "seen_until": card.get("seen_until", "")[:10],
    }
    tags = {key: value for key, value in tags.items() if value}
    with own_turn(store):
        name = free_name(store, registration, Purpose(own["task"], own["targets"]), own.get("site"))
        number = store.call(registry.add_version, name, run, folder, tags, card.get("params", {}))
        model = find(store, name)
        version = model.versions[number]
        decision = version.tags.get(DECISION)
        if decision is None and version.run_id == run.run_id:
            if number > model.aliases.get(registry.CHALLENGER, 0):
                store.call(registry.set_alias, name, registry.CHALLENGER, number)
            decision = gate(store, model, number, folder, table, registration.champion)
            store.call(registry.tag_version, name, number, [(DECISION, decision)])
            model = find(store, name)
    told = {"model_uri": f"models:/{name}/{number}", "model_name": name, "aliases": model.aliases_of(number)}
    return told | ({"comparison": decision} if decision else {})
