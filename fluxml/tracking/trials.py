"""A sweep's trials as child runs, each there exactly once however often the sweep is cut short."""

from collections.abc import Sequence

from mlflow.entities import RunTag

from fluxml.tracking.entries import Entries
from fluxml.tracking.runs import PARENT, Run, find_runs

SWEEP, TRIAL = "fluxml.sweep_id", "fluxml.trial"


class TrialRuns:
    """Takes over from the sweep's earlier runs, which lie in `experiment_ids` and have the tag `SWEEP`.

    Those still running are ended, as only one driver holds a sweep. Their trials move under `parent`.
    """

    def __init__(self, parent: Run, sweep_id: str, experiment_ids: Sequence[str]) -> None:
        self.parent, self.sweep_id, client = parent, sweep_id, parent.client
        self.logged: set[int] = set()
        self._half_logged: dict[int, Run] = {}
        earlier = []
        for found in find_runs(client, experiment_ids, f"tags.{SWEEP} = '{sweep_id}'"):
            run = Run(client, found.info.run_id, found.info.experiment_id)
            if TRIAL not in found.data.tags:
                earlier.append(run)
                continue
            number = int(found.data.tags[TRIAL])
            if run.experiment_id == parent.experiment_id or found.info.status == "RUNNING":
                run.log(tags={PARENT: parent.id})
            if found.info.status in ("RUNNING", "KILLED"):
                self._half_logged[number] = run
            else:
                self.logged.add(number)
        for run in earlier:
            if run.id != parent.id:
                run.log(tags={"fluxml.continued_in": parent.id})
                run.end_abandoned("KILLED")

    def add(self, number: int, seconds: float, entries: Entries, failed: bool) -> None:
        """If this is cut short, the next driver finishes the same run."""
        status = "FAILED" if failed else "FINISHED"
        if run := self._half_logged.pop(number, None):
            run.finish(entries, status)
        else:
            tags = [*entries.tags, RunTag(SWEEP, self.sweep_id), RunTag(TRIAL, str(number))]
            self.parent.add_child(f"trial {number}", seconds, entries._replace(tags=tags), status)
        self.logged.add(number)
