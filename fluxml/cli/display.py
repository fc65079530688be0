"""Progress bars and tables. Users' text is never read as markup."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fluxml.errors import StorageError

if TYPE_CHECKING:
    import pandas as pd

    from fluxml.evaluation.results import Results
    from fluxml.studies.command import Finished
    from fluxml.studies.each import Leaderboard

PIPE_WIDTH = 200
VERSIONS_SHOWN = 10


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Live bars on a terminal; in a log, a line for each part that is finished."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
    ]
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def update(what: str, done: int, total: int) -> None:
            if what not in tasks:
                tasks[what] = bars.add_task(what)
            bars.update(tasks[what], completed=done, total=total)
            if done and not console.is_terminal:
                console.print(f"{what}: {done}/{total}")

        yield update


def print_table(caption: str, rows: "list[list[str]]") -> None:
    """The first row is the header."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in rows[0]:
        table.add_column(heading, overflow="fold")
    for row in rows[1:]:
        table.add_row(*row)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    print(caption)
    console.print(table)


def print_frame(caption: str, frame: "pd.DataFrame") -> None:
    from fluxml.report.page import show

    print_table(
        caption,
        [list(map(str, frame.columns)), *(list(map(show, row)) for row in frame.itertuples(index=False))],
    )


def print_scores(results: "Results") -> None:
    from fluxml.report.sections.comparison import score_caption, score_table

    print_frame(score_caption(results), score_table(results))


def print_leaderboard(finished: "Finished[Leaderboard]") -> None:
    assert finished.results and finished.folder
    print_frame(
        "The models across the series.", finished.results.standings.rename_axis("model").reset_index()
    )
    print(*finished.results.verdict, sep="\n")
    print_registered(finished.registered)
    print(f"\nReport  {finished.folder / 'report.html'}  (each series has a folder beside it)")
    print_run(finished)


def print_finished(finished: "Finished[Any]") -> None:
    """The verdict, and the addresses of the report, the model and the run."""
    summary = finished.summary
    assert finished.folder
    print(*summary["verdict"], sep="\n")
    print(f"\nReport  {finished.folder / 'report.html'}")
    print_version("Model   ", summary)
    print_run(finished)


def print_registered(summaries: Sequence[dict[str, Any]]) -> None:
    """The versions of several runs. Those that did not become champion come first, as they may need a decision."""
    if not summaries:
        return
    ordered = sorted(summaries, key=lambda summary: "champion" in summary["aliases"])
    champions = sum("champion" in summary["aliases"] for summary in summaries)
    print(f"\nVersions registered: {len(summaries)}. Now champion: {champions}.")
    for summary in ordered[:VERSIONS_SHOWN]:
        print_version("Version ", summary)
    if len(summaries) > VERSIONS_SHOWN:
        print("'fluxml models list' shows the others.")


def print_version(label: str, summary: dict[str, Any]) -> None:
    """A model's address and aliases, and what the gate has found."""
    aliases = ", ".join(f"@{alias}" for alias in summary["aliases"])
    print(f"{label}{summary['model_uri']}{f'  ({aliases})' if aliases else ''}")
    if "comparison" in summary:
        print(f"        {summary['comparison']}")


def print_run(finished: "Finished[Any]") -> None:
    """A script must not go on to an alias that has not moved, so what was not sent is an error."""
    if url := finished.summary["run_url"]:
        print(f"Run     {url}  (for a local store, start 'fluxml ui')")
    for note in finished.notes:
        print_note(note)
    if finished.unsent:
        raise StorageError(f"The results are on disk. {finished.unsent}")


def print_note(note: str) -> None:
    print(f"Note: {note}", file=sys.stderr)
