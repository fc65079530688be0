"""`--each`: one command for every series by itself, with a parent run and a leaderboard.

A series is one job for a worker. It brings back its files and its tracking, so a worker needs neither the user's disk
nor the store. A finished series is kept in the workspace, and is not computed again after a kill.
"""

import json
import time
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from fluxml.errors import InputError
from fluxml.evaluation.leaderboard import leaderboard, standings
from fluxml.execution.executor import Executor
from fluxml.io.export import write_csv
from fluxml.passwords import without_passwords
from fluxml.report.page import html_view, write_report
from fluxml.report.sections.sites import leaderboard_section, leaderboard_verdict
from fluxml.sources.opening import Source
from fluxml.sources.series import SeriesSources
from fluxml.studies.command import AnyCommand, Context
from fluxml.studies.jobs import Part, local_model, write_summary
from fluxml.studies.series_work import Done, Orders, Setting, Shelf, work_on_series
from fluxml.studies.workspace import Workspace
from fluxml.system.folders import MODEL, SUMMARY
from fluxml.system.result_folder import ResultFolder, summary_text
from fluxml.tracking.connection import Connection
from fluxml.tracking.entries import safe_key
from fluxml.tracking.naming import check_claim
from fluxml.tracking.runs import Run

LONGEST_FOLDER = 80


@dataclass(frozen=True, repr=False)
class Leaderboard:
    """`table` is the content of leaderboard.csv, and `failed` says why each series that is not in it failed."""

    table: pd.DataFrame
    standings: pd.DataFrame
    verdict: list[str]
    failed: dict[str, str]
    folder: Path | None = None
    summary: dict[str, Any] | None = None

    def __repr__(self) -> str:
        return f"<Leaderboard: {self.verdict[0]}>"

    def _repr_html_(self) -> str:
        return html_view(self.verdict, self.standings.rename_axis("model").reset_index())


class EachSeries:
    def __init__(self, command: AnyCommand, source: Source) -> None:
        self.started = time.perf_counter()
        self.command = command
        self.sources = SeriesSources(source, *command.reading)
        self.names = self.sources.names
        self.subfolders = dict(zip(self.names, subfolders(self.names), strict=True))
        self.title = f"{command.name} at {len(self.names)} sites"
        self.inputs: Sequence[Path] = self.sources.files
        self.outputs = [SUMMARY, "report.html", "leaderboard.csv"]
        self.outputs += [
            f"{own}/{name}" for own in self.subfolders.values() for name in [SUMMARY, *command.outputs]
        ]
        self.data_key = joblib.hash(self.names)

    def check_claims(self, store: Connection, context: Context) -> None:
        """Refuse a name that predicts something else, before any series is fitted."""
        for name in self.names:
            if not (claim := self.command.claim(None, name)):
                return
            try:
                if not check_claim(store, *claim):
                    return
            except InputError:
                if exact := self._exact_claim(name, context):
                    check_claim(store, *exact)

    def _exact_claim(self, name: str, context: Context) -> Any:
        """None for a series that will fail by itself."""
        with suppress(InputError), ExitStack() as held:
            prepared = self.command.prepare(self.sources.table(name), Context(context.executor, held=held))
            return self.command.claim(prepared, name)
        return None

    def carry_out(
        self, context: Context, folder: ResultFolder | None, workspace: Workspace
    ) -> tuple[Any, list[Part]]:
        entries: dict[str, pd.DataFrame] = {}
        failed: dict[str, str] = {}
        parts = []
        shelf = Shelf(workspace.folder)
        in_turn = self.command.shares_workers
        setting = Setting(
            self.command,
            context.executor if in_turn else None,
            bool(folder),
            context.is_tracked,
            workspace.token,
        )
        executor = Executor() if in_turn else context.executor
        context.progress("sites", 0, len(self.names))
        for number, outcome in executor.outcomes(work_on_series, setting, Orders(self.sources, shelf)):
            name = self.names[number]
            if isinstance(outcome, Exception):
                failed[name] = _reason(outcome)
                with context.run.child(name, tags={"fluxml.error": failed[name]}) as child:
                    child.fail()
            else:
                done = shelf.take(name) if outcome is None else shelf.put(name, outcome)
                entries[name] = done.entries
                if folder:
                    parts.append(self._place(name, done, folder, context.run))
            context.progress("sites", len(entries) + len(failed), len(self.names))
        if not entries:
            raise InputError(f"All {len(self.names)} series failed. {self.names[0]}: {failed[self.names[0]]}")
        table = leaderboard(entries, failed)
        ranked = standings(table)
        board = Leaderboard(table, ranked, leaderboard_verdict(ranked, failed, self.command.loss), failed)
        if folder:
            folder.write(lambda stage: self._write(board, stage))
        _log(context.run, board)
        parts.sort(key=lambda part: part.subfolder)
        return board, [*parts, Part(context.run.key)]

    def _place(self, name: str, done: Done, folder: ResultFolder, parent: Run) -> Part:
        subfolder = self.subfolders[name]

        def write(stage: Path) -> None:
            summary = json.loads(done.files[SUMMARY])
            if "model_name" in summary:
                summary["model_uri"] = local_model(folder.path / subfolder)
            for file, content in (done.files | {SUMMARY: summary_text(summary).encode()}).items():
                (stage / subfolder / file).parent.mkdir(parents=True, exist_ok=True)
                (stage / subfolder / file).write_bytes(content)

        folder.write(write)
        with parent.child(name, done.seconds, {"fluxml.series": name}) as child:
            child.replay(done.events, done.part.run)
        return done.part._replace(run=child.key, subfolder=subfolder)

    def _write(self, board: Leaderboard, stage: Path) -> None:
        write_csv(board.table, stage / "leaderboard.csv")
        section = leaderboard_section(board.table, board.standings, self.command.loss)
        write_report(stage, self.title, board.verdict, [section])
        series = {name: own for name, own in self.subfolders.items() if name not in board.failed}
        content = {"verdict": board.verdict, "series": series, "failed": board.failed}
        write_summary(stage, stage, content, "", self.started)


def subfolders(names: list[str]) -> list[str]:
    """A series' name is the user's text. It must become one folder, and none of the parent's or another series'."""

    def folded(name: str) -> str:  # as the file systems of macOS and Windows compare names
        return unicodedata.normalize("NFC", name).casefold()

    plain = [safe_key(name)[-LONGEST_FOLDER:].strip(". ") for name in names]
    taken = Counter([MODEL, "figures", "tables", *map(folded, plain)])
    found = []
    for position, name in enumerate(plain, 1):
        looks_like_a_file = "." in name[-5:]
        if taken[folded(name)] > 1 or looks_like_a_file:
            numbered = (f"{name}_{number}" for number in count(position))
            name = next(each for each in numbered if not taken[folded(each)])
            taken[folded(name)] += 1
        found.append(name)
    return found


def _reason(failure: Exception) -> str:
    is_for_users = isinstance(failure, InputError)
    return without_passwords(str(failure) if is_for_users else f"{type(failure).__name__}: {failure}")


def _log(run: Run, board: Leaderboard) -> None:
    metrics = {
        f"{score}.{model}": board.standings.loc[model, score]
        for model in board.standings.index
        for score in ("mean rank", "wins")
    }
    run.log(metrics=metrics, tags={"mlflow.note.content": " ".join(board.verdict)})
