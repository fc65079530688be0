"""Logging an outbox's events to the store, in such a way that a second time changes nothing. It runs in the sender."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunInfo, RunTag
from mlflow.environment_variables import MLFLOW_ENABLE_SYSTEM_METRICS_LOGGING

from fluxml.tracking.events import (
    KEY,
    PARENT,
    SWEEP,
    TRIAL,
    ContinueSweep,
    End,
    Event,
    Log,
    LogData,
    LogFile,
    Start,
    describe,
)
from fluxml.tracking.experiments import end_abandoned, experiment_id, find_runs
from fluxml.tracking.failures import Rejected
from fluxml.tracking.messages import Receipt, StoredRun
from fluxml.tracking.origin import INHERITED
from fluxml.tracking.store import once, own_client, pages


class Delivery:
    """`fresh` means that no sender has tried any of the events before."""

    def __init__(self, fresh: bool) -> None:
        self.fresh = fresh
        self.rejected: list[str] = []
        self._in_doubt = False  # the last event failed, and may yet have arrived
        self._runs: dict[str, RunInfo] = {}
        self._finished: list[str] = []
        self._skipped: set[str] = set()  # runs that the store has from elsewhere, or will never have
        self._trials: dict[str, dict[str, Run]] = {}  # the runs that trials have, by sweep and number
        self._origin: dict[str, str] = {}  # the tags that children take from their parent
        self._system_monitors: dict[str, Any] = {}

    @property
    def client(self) -> MlflowClient:
        return own_client()

    def apply(self, event: Event) -> None:
        if isinstance(event, Start) and event.parent in self._skipped:
            self._skipped.add(event.run)
        if event.run in self._skipped:
            return
        try:
            self._apply(event)
        except Exception:
            self._in_doubt = True
            raise
        self._in_doubt = False

    def reject(self, event: Event, reason: str) -> None:
        """Go on without an event that can never succeed."""
        self.rejected.append(f"{describe(event)} ({reason})")
        if isinstance(event, Start):
            self._skipped.add(event.run)

    def receipt(self) -> Receipt:
        finished = {key: self._runs[key] for key in self._finished}
        return Receipt(
            {key: StoredRun(run.run_id, run.experiment_id) for key, run in finished.items()}, self.rejected
        )

    def _apply(self, event: Event) -> None:
        if isinstance(event, Start):
            self._start(event)
            return
        if event.run not in self._runs:
            raise Rejected("the start of its run is missing")
        run = self._runs[event.run]
        match event:
            case Log():
                metrics = [Metric(*point) for point in event.metrics]
                params = [Param(*each) for each in event.params.items()]
                self.client.log_batch(run.run_id, metrics, params, _run_tags(event.tags))
            case LogData():
                self.client.log_inputs(run.run_id, [_dataset(event)])
            case LogFile():
                file = Path(event.folder, event.name)
                if not file.is_file():
                    raise Rejected("it is no longer on disk")
                self.client.log_artifact(run.run_id, str(file), event.name.rpartition("/")[0] or None)
            case ContinueSweep():
                self._continue_sweep(run, event.sweep)
            case End():
                if event.run in self._system_monitors:
                    self._system_monitors.pop(event.run).finish()
                self.client.set_terminated(run.run_id, event.status, event.time)
                if event.status == "FINISHED":
                    self._finished.append(event.run)

    def _start(self, event: Start) -> None:
        if event.run_id:
            run = self.client.get_run(event.run_id)
            missing = {k: v for k, v in event.tags.items() if k not in INHERITED or k not in run.data.tags}
            self.client.log_batch(event.run_id, tags=_run_tags(missing))
        elif trial := self._earlier_trial(event):
            run = trial
            if run.data.tags.get(KEY) != event.run and run.info.status in ("FINISHED", "FAILED"):
                self._skipped.add(event.run)
        else:
            run = self._created(event)
        self._runs[event.run] = run.info
        if not event.parent:
            self._origin = {k: v for k, v in (event.tags | run.data.tags).items() if k in INHERITED}
            self._watch_system(event.run)

    def _earlier_trial(self, event: Start) -> Run | None:
        if TRIAL not in event.tags:
            return None
        sweep = event.tags[SWEEP]
        if sweep not in self._trials and not self.fresh:
            self._find_sweep(sweep)
        return self._trials.get(sweep, {}).get(event.tags[TRIAL])

    def _created(self, event: Start) -> Run:
        tags = event.tags | {KEY: event.run}
        if event.parent:
            parent = self._runs[event.parent]
            experiment = parent.experiment_id
            tags = self._origin | tags | {PARENT: parent.run_id}
        else:
            experiment = event.experiment_id or experiment_id(self.client, event.experiment)
        if self._in_doubt or not self.fresh:
            for run in find_runs(self.client, [experiment], f"tags.{KEY} = '{event.run}'"):
                return run
        return once(self.client.create_run, experiment, event.time, tags, event.name)

    def _watch_system(self, run: str) -> None:
        if self.fresh and MLFLOW_ENABLE_SYSTEM_METRICS_LOGGING.get() and run not in self._system_monitors:
            with suppress(ImportError):  # MLflow needs psutil for it
                from mlflow.system_metrics.system_metrics_monitor import SystemMetricsMonitor

                self._system_monitors[run] = SystemMetricsMonitor(self._runs[run].run_id)
                self._system_monitors[run].start()

    def _find_sweep(self, sweep: str) -> list[RunInfo]:
        """Note the runs of a sweep's trials, and return those of its commands."""
        experiments = [each.experiment_id for each in pages(self.client.search_experiments)]
        runs = find_runs(self.client, experiments, f"tags.{SWEEP} = '{sweep}'")
        self._trials[sweep] = {run.data.tags[TRIAL]: run for run in runs if TRIAL in run.data.tags}
        return [run.info for run in runs if TRIAL not in run.data.tags]

    def _continue_sweep(self, parent: RunInfo, sweep: str) -> None:
        """Only one command holds a sweep, so its earlier runs that are still running have been killed."""
        earlier = [run.run_id for run in self._find_sweep(sweep) if run.start_time < parent.start_time]
        for trial in self._trials[sweep].values():
            if trial.data.tags.get(PARENT) in earlier and trial.info.experiment_id == parent.experiment_id:
                self.client.set_tag(trial.info.run_id, PARENT, parent.run_id)
        for run_id in earlier:
            self.client.set_tag(run_id, "fluxml.continued_in", parent.run_id)
            end_abandoned(self.client, run_id, "KILLED")


def _run_tags(tags: dict[str, str]) -> list[RunTag]:
    return [RunTag(key, value) for key, value in tags.items()]


def _dataset(event: LogData) -> DatasetInput:
    kinds = {"time": "datetime", "series": "string"}
    columns = [
        {"type": kinds.get(name, "double"), "name": name, "required": name in kinds} for name in event.columns
    ]
    schema = json.dumps({"mlflow_colspec": columns}) if columns else None
    profile = json.dumps({"num_rows": event.rows}) if columns else None
    source = json.dumps({"uri": event.source or event.name})
    dataset = Dataset(event.name, event.digest, "local", source, schema, profile)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", event.use)])
