"""Finishing outboxes: a command's own, and those that earlier commands have left.

The sender delivers the events. The command itself then registers each model, and completes each summary.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from fluxml.errors import InputError, StorageError
from fluxml.system.folders import MODEL, SUMMARY
from fluxml.system.result_folder import read_summary, summary_text, update_summary
from fluxml.tracking import outbox, registry
from fluxml.tracking.connection import BRIEF, Connection, SenderKilled
from fluxml.tracking.events import KEY, missing_ends
from fluxml.tracking.failures import Rejected, StoreAway
from fluxml.tracking.handover import Handover, Registration
from fluxml.tracking.journal import Record, read_journal
from fluxml.tracking.messages import Receipt, StoredRun
from fluxml.tracking.registration import register
from fluxml.tracking.store import run_url


@dataclass
class Settled:
    """`unsent` tells of what has not arrived, and `notes` of earlier outboxes that were set aside or still wait.

    `registered` has the summaries of the runs whose models were registered.
    """

    sent: int = 0
    unsent: str = ""
    notes: list[str] = field(default_factory=list)
    registered: list[dict[str, Any]] = field(default_factory=list)

    def as_notes(self) -> list[str]:
        """For a command that has finished others' outboxes along the way, and does not fail with them."""
        return [
            *self.notes,
            *([f"An earlier command's tracking is still waiting. {self.unsent}"] if self.unsent else []),
        ]


def settle_own(store: Connection, own: outbox.Outbox, with_earlier: bool) -> Settled:
    """The models of earlier commands are registered first, so that versions are in the order of their runs."""
    settled = Settled()
    try:
        try:
            receipt = store.flush()
        except SenderKilled:
            receipt = _delivered(store, own.folder, own.records)
        if with_earlier:
            with store.with_patience(BRIEF):
                earlier = sync(store, [each for each in outbox.waiting() if each.name != own.id])
            settled.notes = earlier.as_notes()
        settled.unsent = _closed(own.folder, _handed_over(store, own.records, receipt, settled))
    except StoreAway as failure:
        remedy = "Once that is mended, 'fluxml sync' sends the rest." if own.folder else "It is lost."
        settled.unsent = f"Not everything has reached the tracking store: {failure}. {remedy}"
    return settled


def sync(store: Connection, folders: Sequence[Path] | None = None) -> Settled:
    """Finish these outboxes, or all that were left for the present store. One that fails holds up no other."""
    settled = Settled()
    patience = store.patience
    for folder in outbox.waiting() if folders is None else folders:
        with outbox.taken_over(folder) as is_ours, store.with_patience(patience):
            if not is_ours:
                continue
            try:
                journal = read_journal(folder)
                rejected = [f"line {number} of the queue (it is damaged)" for number in journal.unreadable]
                receipt = _delivered(store, folder, journal.records)
                rejected += _handed_over(store, journal.records, receipt, settled)
            except (StoreAway, InputError) as failure:
                settled.unsent = (
                    f"Not everything has reached the tracking store: {str(failure).rstrip('.')}. "
                    f"Nothing is lost: it waits in {folder}."
                )
                patience = BRIEF
                continue
            settled.sent += 1
            settled.notes += filter(None, [_closed(folder, rejected)])
    return settled


class Tracked(NamedTuple):
    """Earlier results as the store has them now."""

    summary: dict[str, Any]
    metrics: dict[str, float]


def confirmed(store: Connection, folder: Path, registration: Registration | None) -> Tracked | None:
    """The results in a folder, if the store is found to hold their run and their model."""
    try:
        with store.with_patience(BRIEF):
            sync(store)
            summary = read_summary(folder)
            metrics = store.call(registry.run_metrics, summary["run_id"]) if summary.get("run_id") else None
            if metrics is None:
                return None
            if registration is None:
                return Tracked(summary, metrics)
            model = summary.get("model_name") and store.call(registry.look_up, summary["model_name"])
    except StorageError:
        return None
    if not model:
        return None
    for number, version in model.versions.items():
        if version.tags.get(KEY) == registration.key:
            present = {"model_uri": f"models:/{model.name}/{number}", "aliases": model.aliases_of(number)}
            return Tracked(summary | present, metrics)
    return None


def _delivered(store: Connection, folder: Path | None, records: Sequence[Record]) -> Receipt:
    events = [record for record in records if not isinstance(record, Handover)]
    store.begin(folder, fresh=False)
    store.send(*events, *missing_ends(events))
    return store.flush()


def _handed_over(
    store: Connection, records: Sequence[Record], receipt: Receipt, settled: Settled
) -> list[str]:
    """Carry out the handovers of the runs that have finished. Returns all that can never succeed."""
    rejected = list(receipt.rejected)
    for record in records:
        if isinstance(record, Handover) and record.run in receipt.finished:
            try:
                summary = _hand_over(store, record, receipt.finished[record.run])
                if record.registration:
                    settled.registered.append(summary)
            except (Rejected, InputError) as failure:
                what = "the model" if record.registration else "the summary"
                rejected.append(f"{what} in {record.folder} ({str(failure).rstrip('.')})")
    return rejected


def _hand_over(store: Connection, handover: Handover, run: StoredRun) -> dict[str, Any]:
    """Returns the completed summary."""
    kept = Path(handover.kept)
    summary: dict[str, Any] = read_summary(kept)
    if summary.get("key") != handover.summary:
        raise Rejected("its files have been removed or replaced")
    summary |= {"run_id": run.run_id, "run_url": run_url(run.experiment_id, run.run_id)}
    try:
        if handover.registration:
            summary |= register(store, run, kept / MODEL, handover.registration, handover.table)
    finally:
        update_summary(Path(handover.folder), summary)
    store.call(registry.log_text, run.run_id, summary_text(summary), SUMMARY)
    return summary


def _closed(folder: Path | None, rejected: list[str]) -> str:
    """Remove an outbox that is done. If the store has rejected some of it, set it aside and say so."""
    if not rejected:
        if folder:
            outbox.discard(folder)
        return ""
    more = f", and {len(rejected) - 3} more" if len(rejected) > 3 else ""
    kept = f" It was set aside in {outbox.set_aside(folder, rejected)}." if folder else ""
    return f"The tracking store can never take {'; '.join(rejected[:3])}{more}.{kept} All else has arrived."
