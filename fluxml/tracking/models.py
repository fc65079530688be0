"""`fluxml models`: the registry, as a command sees it. Unlike a run, these wait for the store."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from fluxml.errors import StorageError
from fluxml.tracking.champions import Registered, versions
from fluxml.tracking.delivery import reason_of
from fluxml.tracking.runs import sync
from fluxml.tracking.store import connect, pages, require_store

SHOWN = ["model", "test_r2", "test_rmse", "test_coverage", "seen_until"]


@contextmanager
def open_registry() -> Iterator[MlflowClient]:
    """What earlier commands have left unsent goes first, as it may hold a newer challenger."""
    if trouble := sync()[1]:
        raise StorageError(f"Earlier runs have yet to reach the tracking store: {trouble}.")
    require_store()
    try:
        yield connect()
    except MlflowException as failure:
        raise StorageError(f"The registry cannot be used: {reason_of(failure)}.") from None


def listing(client: MlflowClient, name: str = "") -> pd.DataFrame:
    """A row for each version, of one model or of all."""
    rows = []
    for each in [name] if name else [model.name for model in pages(client.search_registered_models)]:
        aliases = Registered.find(client, each).aliases
        for version in versions(client, each):
            own = ", ".join(
                sorted(alias for alias, number in aliases.items() if number == str(version.version))
            )
            made = pd.Timestamp.fromtimestamp(version.creation_timestamp / 1000)
            tags = [version.tags.get(key) for key in SHOWN]
            rows.append([each, int(version.version), own, f"{made:%Y-%m-%d %H:%M}", *tags])
    return pd.DataFrame(rows, columns=["name", "version", "aliases", "registered", *SHOWN])
