"""A whole finished run as one transaction, for a store that is a database.

MLflow's client takes seven transactions for it, which cost more than all else that a sweep does for a
trial. This uses MLflow's own table classes, which are not public. So it serves only the release of MLflow
on which a test holds the two ways to the same result.
"""

import time
import uuid
from typing import Any

from mlflow import MlflowClient, __version__
from mlflow.store.tracking.dbmodels import models as tables
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.uri import append_to_uri_path
from sqlalchemy import insert

from fluxml.tracking.entries import Entries

TESTED_RELEASE = "3.19."


def database_of(client: MlflowClient) -> SqlAlchemyStore | None:
    """None for a server, and for a store of another kind, which may have rules of its own."""
    store = client._tracking_client.store
    return store if type(store) is SqlAlchemyStore and __version__.startswith(TESTED_RELEASE) else None


def insert_run(
    store: SqlAlchemyStore, experiment_id: str, name: str, start: int, status: str, entries: Entries
) -> str:
    """Returns the run's id. `start` is in milliseconds."""
    run_id = uuid.uuid4().hex
    points = [
        {"key": each.key, "value": each.value, "timestamp": each.timestamp, "step": each.step}
        for each in entries.metrics
    ]
    tags = {tag.key: tag.value for tag in entries.tags} | {"mlflow.runName": name}
    rows: dict[Any, list[dict[str, Any]]] = {
        tables.SqlTag: [{"key": key, "value": value} for key, value in tags.items()],
        tables.SqlParam: [{"key": each.key, "value": each.value} for each in entries.params],
        tables.SqlMetric: points,
        tables.SqlLatestMetric: list({point["key"]: point for point in points}.values()),
    }
    with store.ManagedSessionMaker(read_only=False) as session:
        location = session.get(tables.SqlExperiment, int(experiment_id)).artifact_location
        run = {
            "name": name,
            "experiment_id": int(experiment_id),
            "user_id": "unknown",
            "status": status,
            "start_time": start,
            "end_time": int(time.time() * 1000),
            "artifact_uri": append_to_uri_path(location, run_id, store.ARTIFACTS_FOLDER_NAME),
            "source_type": "UNKNOWN",
            **dict.fromkeys(["source_name", "entry_point_name", "source_version"], ""),
        }
        for table, own in [(tables.SqlRun, [run]), *rows.items()]:
            if own:
                session.execute(insert(table.__table__), [row | {"run_uuid": run_id} for row in own])
    return run_id
