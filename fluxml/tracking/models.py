"""`fluxml models`: the registry, as a command sees it. Unlike a run, these wait for the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pandas as pd

from fluxml.errors import StorageError
from fluxml.tracking import registry
from fluxml.tracking.champions import find
from fluxml.tracking.connection import Connection
from fluxml.tracking.messages import Patience
from fluxml.tracking.settling import sync
from fluxml.tracking.store import require_store

SHOWN = ["model", "test_r2", "test_rmse", "test_coverage", "seen_until"]
AT_THE_PROMPT = Patience(failing=10, hanging=600)


@contextmanager
def open_registry(tell: Callable[[str], None]) -> Iterator[Connection]:
    """What earlier commands have left goes first, as it may hold a newer challenger. `tell` hears of any that cannot."""
    with Connection(AT_THE_PROMPT) as store:
        for note in sync(store).as_notes():
            tell(note)
        require_store()
        try:
            yield store
        except StorageError as failure:
            raise StorageError(f"The registry cannot be used: {failure}.") from None


def listing(store: Connection, name: str = "") -> pd.DataFrame:
    """A row for each version, of one model or of all."""
    rows = []
    for each in [name] if name else store.call(registry.names):
        model = find(store, each)
        for number, version in model.versions.items():
            made = pd.Timestamp.fromtimestamp(version.created / 1000)
            tags = [version.tags.get(key) for key in SHOWN]
            rows.append([each, number, ", ".join(model.aliases_of(number)), f"{made:%Y-%m-%d %H:%M}", *tags])
    return pd.DataFrame(rows, columns=["name", "version", "aliases", "registered", *SHOWN])
