"""Carrying out an outbox's events on the store, in such a way that a second time changes nothing."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunInfo, RunTag
from mlflow.environment_variables import MLFLOW_ENABLE_SYSTEM_METRICS_LOGGING
from mlflow.exceptions import MlflowException
from mlflow.utils import name_utils

from fluxml.errors import InputError
from fluxml.system.folders import SUMMARY
from fluxml.tracking import registry
from fluxml.tracking.origin import INHERITED
from fluxml.tracking.outbox import Event
from fluxml.tracking.runs import SWEEP, TRIAL
from fluxml.tracking.store import SQLITE, connect, local_folder, once, pages, run_url, tracking_uri

PARENT, KEY = "mlflow.parentRunId", "fluxml.key"


class Delivery:
    """Each public method but `apply` and `recover` is an event. `fresh` means that none has been tried before."""

    def __init__(self, fresh: bool) -> None:
        self.fresh, self.in_doubt = fresh, False
        self.runs: dict[str, RunInfo] = {}
        self.registered: dict[str, dict[str, Any]] = {}
        # The runs that trials already have, by sweep and number.
        self.trials: dict[tuple[str | None, str | None], Any] = {}
        self.skipped: set[str] = set()
        self.origin: dict[str, str] = {}  # the tags that children take from their parent
        self.system_monitors: dict[str, Any] = {}

    @cached_property
    def client(self) -> MlflowClient:
        return connect()

    def apply(self, event: Event) -> None:
        if event["run"] not in self.skipped:
            getattr(self, event["do"])(**{name: value for name, value in event.items() if name != "do"})
        self.in_doubt = False

    def recover(self, pending: Sequence[Event]) -> None:
        """The first of the events has failed, and may yet have arrived. It must not keep any run from ending."""
        with suppress(Exception):
            for event in pending[1:]:
                if event["do"] == "end" and event["run"] in self.runs:
                    self.apply(event)
        self.in_doubt = True

    def start(
        self,
        run: str,
        name: str,
        time: int,
        tags: dict[str, str],
        parent: str | None = None,
        run_id: str | None = None,
        experiment_id: str | None = None,
        experiment: str = "",
    ) -> None:
        found: Any = (
            self.client.get_run(run_id) if run_id else self.trials.get((tags.get(SWEEP), tags.get(TRIAL)))
        )
        if run_id:
            tags = {k: v for k, v in tags.items() if k not in INHERITED or k not in found.data.tags}
            tags |= {"mlflow.runName": name} if _has_random_name(found.info.run_name or "") else {}
            self.client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])
        elif found and found.data.tags.get(KEY) != run and found.info.status in ("FINISHED", "FAILED"):
            self.skipped.add(run)
        elif not found:
            if parent:
                experiment_id, tags = (
                    self.runs[parent].experiment_id,
                    self.origin | tags | {PARENT: self.runs[parent].run_id},
                )
            experiment_id = experiment_id or _experiment_id(self.client, experiment)
            if self.in_doubt or not self.fresh:
                found = next(iter(find_runs(self.client, [experiment_id], f"tags.{KEY} = '{run}'")), None)
            found = found or once(self.client.create_run, experiment_id, time, tags | {KEY: run}, name)
        self.runs[run] = found.info
        if not parent:
            self.origin = {k: v for k, v in (tags | found.data.tags).items() if k in INHERITED}
            self._watch_system(run)

    def _watch_system(self, run: str) -> None:
        if self.fresh and MLFLOW_ENABLE_SYSTEM_METRICS_LOGGING.get() and run not in self.system_monitors:
            with suppress(ImportError):  # MLflow needs psutil for it
                from mlflow.system_metrics.system_metrics_monitor import SystemMetricsMonitor

                self.system_monitors[run] = SystemMetricsMonitor(self.runs[run].run_id)
                self.system_monitors[run].start()

    def log(self, run: str, metrics: list[list[Any]], params: dict[str, str], tags: dict[str, str]) -> None:
        self.client.log_batch(
            self.runs[run].run_id,
            [Metric(*point) for point in metrics],
            [Param(*each) for each in params.items()],
            [RunTag(*each) for each in tags.items()],
        )

    def log_data(
        self,
        run: str,
        name: str,
        digest: str,
        source: str = "",
        columns: Sequence[str] = (),
        rows: int = 0,
        use: str = "training",
    ) -> None:
        kinds = {"time": "datetime", "series": "string"}
        specs = [
            {"type": kinds.get(each, "double"), "name": each, "required": each in kinds} for each in columns
        ]
        described = [json.dumps({"mlflow_colspec": specs}), json.dumps({"num_rows": rows})] if columns else []
        dataset = Dataset(name, digest, "local", json.dumps({"uri": source or name}), *described)
        self.client.log_inputs(
            self.runs[run].run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", use)])]
        )

    def log_file(self, run: str, folder: str, name: str) -> None:
        # Where the outbox had no room for a copy, the user may have removed it.
        if Path(folder, name).exists():
            self.client.log_artifact(
                self.runs[run].run_id, str(Path(folder, name)), name.rpartition("/")[0] or None
            )

    def log_summary(self, run: str, kept: str, folder: str) -> None:
        """Complete the summary with what only the store knows. The user's copy too, if it is still this run's."""
        if not Path(kept, SUMMARY).exists():
            return
        info, summary = self.runs[run], json.loads(Path(kept, SUMMARY).read_bytes())
        known = {"run_id": info.run_id, "run_url": run_url(info.experiment_id, info.run_id)}
        text = json.dumps(summary | known | self.registered.get(run, {}), indent=2, ensure_ascii=False)
        with suppress(OSError, ValueError), TemporaryDirectory(prefix=".fluxml-", dir=folder) as scratch:
            if json.loads(Path(folder, SUMMARY).read_bytes()).get("key") == summary.get("key"):
                Path(scratch, SUMMARY).write_text(text, encoding="utf-8")
                Path(scratch, SUMMARY).replace(Path(folder, SUMMARY))
        self.client.log_text(info.run_id, text, SUMMARY)

    def end(self, run: str, status: str, time: int) -> None:
        if run in self.system_monitors:
            self.system_monitors.pop(run).finish()
        self.client.set_terminated(self.runs[run].run_id, status, time)

    def register(
        self, run: str, model: str, names: list[str], shared: bool, champion: bool, key: str, table: str = ""
    ) -> None:
        self.registered[run] = registry.register(
            self.client, self.runs[run], Path(model), names, shared, champion, key or run, table
        )

    def continue_sweep(self, run: str, sweep: str) -> None:
        """Only one driver holds a sweep, so its earlier runs that are still running have been killed."""
        parent, client = self.runs[run], self.client
        experiments = [each.experiment_id for each in pages(client.search_experiments)]
        found = find_runs(client, experiments, f"tags.{SWEEP} = '{sweep}'")
        self.trials = {(sweep, each.data.tags[TRIAL]): each for each in found if TRIAL in each.data.tags}
        drivers = {each.info.run_id: each.info for each in found if TRIAL not in each.data.tags}
        earlier = [info for info in drivers.values() if info.start_time < parent.start_time]
        for trial in self.trials.values():
            moves = trial.data.tags.get(PARENT) in {info.run_id for info in earlier}
            if moves and trial.info.experiment_id == parent.experiment_id:
                client.set_tag(trial.info.run_id, PARENT, parent.run_id)
        for info in earlier:
            client.set_tag(info.run_id, "fluxml.continued_in", parent.run_id)
            end_abandoned(client, info.run_id, "KILLED")


def find_runs(client: MlflowClient, experiment_ids: list[str], condition: str) -> list[Any]:
    return pages(lambda page_token: client.search_runs(experiment_ids, condition, page_token=page_token))


def end_abandoned(client: MlflowClient, run_id: str, status: str) -> None:
    """End a run and its children, where a process that is gone has left them running."""
    run = client.get_run(run_id)
    children = find_runs(
        client, [run.info.experiment_id], f"tags.{PARENT} = '{run_id}' and status = 'RUNNING'"
    )
    for each in [*children, run]:
        if each.info.status == "RUNNING":
            client.set_terminated(each.info.run_id, status)


def is_refusal(failure: Exception) -> bool:
    """Whether the store has answered, so that waiting will not help."""
    if isinstance(failure, MlflowException):
        return failure.get_http_status_code() in (400, 401, 403, 404, 409)
    return isinstance(failure, InputError)


def reason_of(failure: Exception) -> str:
    """One line. Of an error that quotes its causes, that is the innermost."""
    text = " ".join(str(failure).split())
    if cause := re.search(r"\[Errno -?\d+\] ([\w ]+)|too many (\d+ error responses)|(Read timed out)", text):
        text = f"{tracking_uri()}: {cause[cause.lastindex or 0]}"
    return text.partition(" [SQL:")[0][:400].rstrip(". ")


def _has_random_name(name: str) -> bool:
    """Whether MLflow has made it up, as it does for `mlflow run` without --run-name. No public call tells."""
    words = re.fullmatch(r"(\w+)-(\w+)-\d+", name)
    first, second = (getattr(name_utils, f"_GENERATOR_{kind}", ()) for kind in ("PREDICATES", "NOUNS"))
    return bool(words and words[1] in first and words[2] in second)


def _experiment_id(client: MlflowClient, name: str) -> str:
    """If another process makes it in the same moment, this fails, and finds it at the next attempt."""
    found = client.get_experiment_by_name(name)
    if found is None:
        artifacts = (local_folder() / "mlruns").as_uri() if tracking_uri().startswith(SQLITE) else None
        return client.create_experiment(name, artifacts)
    if found.lifecycle_stage != "active":
        raise InputError(
            f"The MLflow experiment '{name}' was deleted. Restore it with 'mlflow experiments restore -x "
            f"{found.experiment_id}'"
        )
    return found.experiment_id
