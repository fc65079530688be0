"""`--each`: one command for every series by itself, with a parent run and a leaderboard.

A site's work is one job. It brings back its files and its tracking, so a worker needs neither the
user's disk nor the store, and the driver holds only the sites that are in progress.
"""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.leaderboard import leaderboard, standings
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress
from fluxml.io.export import write_csv
from fluxml.passwords import without_passwords
from fluxml.report.page import html_view, write_report
from fluxml.report.sections.sites import leaderboard_section, leaderboard_verdict
from fluxml.sources.series import SeriesSources
from fluxml.studies.outputs import Output, open_output, summary_of, write_summary
from fluxml.system.folders import MODEL, ResultFolder
from fluxml.tracking.entries import safe_key
from fluxml.tracking.outbox import Event
from fluxml.tracking.runs import Recording, Registration, Run


class Entry(NamedTuple):
    """A site's `rows` of the leaderboard: one a model, with `model`, `loss`, `chosen` and any scores."""

    rows: pd.DataFrame
    registration: Registration | None = None


# Without an output, it only evaluates.
Work = Callable[[Table, Output | None], Entry]


@dataclass(frozen=True, repr=False)
class Leaderboard:
    """`table` is the content of leaderboard.csv, and `failed` says why each series that is not in it failed."""

    table: pd.DataFrame
    standings: pd.DataFrame
    verdict: list[str]
    failed: dict[str, str]
    folder: Path | None = None
    summary: dict[str, Any] | None = None
    unsent: str = ""

    def __repr__(self) -> str:
        return f"<Leaderboard: {self.verdict[0]}>"

    def _repr_html_(self) -> str:
        return html_view(self.verdict, self.standings.rename_axis("model").reset_index())


class _Job(NamedTuple):
    table: Table | Exception
    home: Path | None


@dataclass(frozen=True)
class _Done:
    entry: Entry
    files: dict[str, bytes]
    key: str
    events: list[Event]
    seconds: float


@dataclass(frozen=True)
class _Jobs(Sequence[_Job]):
    """A site is read when its job is asked for."""

    sources: SeriesSources
    homes: list[Path | None]

    def __len__(self) -> int:
        return len(self.homes)

    def __getitem__(self, number: Any) -> Any:
        home = self.homes[number]
        try:
            return _Job(self.sources.table(self.sources.names[number]), home)
        except InputError as refusal:
            return _Job(refusal, home)


def for_each(
    work: Work,
    sources: SeriesSources,
    name: str,
    loss: str,
    out: str | Path | None,
    executor: Executor | None,
    progress: Progress,
    track: bool,
) -> Leaderboard:
    """`name` is the experiment's, and `loss` says in words what the models are ranked by."""
    names, folders = sources.names, _folders(sources.names)
    entries, failed = {}, {}
    with ExitStack() as stack:
        executor, title = stack.enter_context(or_local(executor)), f"{name} at {len(names)} sites"
        output = (
            stack.enter_context(open_output(out, name, sources.files, name, title, folders))
            if track
            else None
        )
        jobs = _Jobs(
            sources, [output.folder.path.absolute() / folder if output else None for folder in folders]
        )
        progress("sites", 0, len(names))
        for number, done in executor.outcomes(_carry_out, work, jobs):
            if isinstance(done, Exception):
                reason = str(done) if isinstance(done, InputError) else f"{type(done).__name__}: {done}"
                failed[names[number]] = without_passwords(reason)
                if output:
                    with output.run.child(
                        names[number], tags={"fluxml.error": failed[names[number]]}
                    ) as child:
                        child.fail()
            else:
                entries[names[number]] = done.entry.rows
                if output:
                    _deliver(output, names[number], folders[number], done)
            progress("sites", len(entries) + len(failed), len(names))
        if not entries:
            raise InputError(f"All {len(names)} series failed. {names[0]}: {failed[names[0]]}")
        table = leaderboard(entries, failed)
        ranked = standings(table)
        board = Leaderboard(table, ranked, leaderboard_verdict(ranked, failed, loss), failed)
        if output:
            _publish(output, board, title, loss, dict(zip(names, folders, strict=True)))
    return (
        replace(board, folder=output.folder.path, summary=output.summary, unsent=output.unsent)
        if output
        else board
    )


def _folders(names: list[str]) -> list[str]:
    """A series' name is the user's text: it must stay one folder, and none of the parent's or another series'."""
    plain = [safe_key(name)[-80:] for name in names]
    taken = Counter([MODEL, "figures", "tables", *(each.casefold() for each in plain)])
    return [
        each if taken[each.casefold()] == 1 and "." not in each[-5:] else f"{each}_{n}"
        for n, each in enumerate(plain, 1)
    ]


def _carry_out(work: Work, job: _Job) -> _Done:
    if isinstance(job.table, Exception):
        raise job.table
    started, recording, key = time.perf_counter(), Recording(), uuid.uuid4().hex
    if job.home is None:
        return _Done(work(job.table, None), {}, key, [], 0)
    with TemporaryDirectory() as scratch:
        folder = ResultFolder(Path(scratch))
        entry = work(job.table, Output(folder, Run(recording, key), job.home))
        files = {name: (folder.path / name).read_bytes() for name in folder.names}
    return _Done(entry, files, key, recording.events, time.perf_counter() - started)


def _deliver(output: Output, name: str, folder: str, done: _Done) -> None:
    def write(stage: Path) -> None:
        for file, content in done.files.items():
            (stage / folder / file).parent.mkdir(parents=True, exist_ok=True)
            (stage / folder / file).write_bytes(content)

    output.folder.write(write)
    with output.run.child(name, done.seconds, {"fluxml.series": name}, done.key) as child:
        child.channel.send(*done.events)
        child.log_folder(
            output.folder.part(folder), None if output.folder.trouble else done.entry.registration
        )


def _publish(output: Output, board: Leaderboard, title: str, loss: str, folders: dict[str, str]) -> None:
    earlier = set(output.folder.names)
    content = {
        "verdict": board.verdict,
        "series": {k: v for k, v in folders.items() if k not in board.failed},
        "failed": board.failed,
    }

    def write(stage: Path) -> None:
        write_csv(board.table, stage / "leaderboard.csv")
        write_report(stage, title, board.verdict, [leaderboard_section(board.table, board.standings, loss)])
        write_summary(stage, summary_of("", content))

    output.folder.write(write)
    metrics = {
        f"{score}.{model}": board.standings.loc[model, score]
        for model in board.standings.index
        for score in ("mean rank", "wins")
    }
    output.run.log(metrics=metrics, tags={"mlflow.note.content": " ".join(board.verdict)})
    own = ResultFolder(output.folder.path)
    own.names = sorted(set(output.folder.names) - earlier)
    output.run.log_folder(own)
