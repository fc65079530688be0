"""The commands as functions."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from fluxml.api.results import FilledGaps, Result
from fluxml.api.stored import StoredResult
from fluxml.execution.executor import Executor
from fluxml.settings import nested
from fluxml.sources.opening import Source
from fluxml.studies.command import AnyCommand, Finished
from fluxml.studies.driver import Place, drive, drive_each
from fluxml.studies.each import Leaderboard
from fluxml.studies.gapfill.command import GapfillCommand
from fluxml.studies.gapfill.config import Gapfill
from fluxml.studies.loading import load_study
from fluxml.studies.runner import RunCommand
from fluxml.system.sharing import warning_filters_kept

SWEEP_OPTIONS = ["space", "name", "sampler", "pruner", "timeout", "folds", "storage"]


@overload
def run(
    study: str | Path | dict[str, Any], data: Source = (), *, each: Literal[False] = False, **keys: Any
) -> Result: ...
@overload
def run(
    study: str | Path | dict[str, Any], data: Source = (), *, each: Literal[True], **keys: Any
) -> Leaderboard: ...
@warning_filters_kept()
def run(
    study: str | Path | dict[str, Any],
    data: Source = (),
    *,
    each: bool = False,
    track: bool = True,
    out: Place = None,
    executor: Executor | None = None,
    **keys: Any,
) -> Result | Leaderboard:
    """Compare a study's models on data, and choose the best on validation rows.

    `study` is a built-in name, a study file, or a dictionary of its keys. `data` is a path, several, a
    DataFrame or what `read` returns; without it, the study's simulated example is used. Other keywords are
    study keys, such as `models=["tcn", "boosting"]` or `split={"folds": 3}`, and `sites` is `data.sites`.

    With `track`, the results go to `out` or ./results, the run to MLflow and the best model into its registry.
    Without, nothing is written unless `out` is given, and mlflow is not imported. With `each`, every series
    is studied by itself. `executor` comes from `fluxml.execution.open_executor`; by default, the work
    shares this machine's cores.
    """
    command = RunCommand(load_study(study, _dotted(keys)))
    if each:
        return _leaderboard(command, data, out, executor, track)
    finished = drive(command, data, out, executor, track=track)
    _warn(finished)
    assert finished.results
    return Result(finished.results, command, finished.results, **_where(finished))


@overload
def sweep(
    study: str | Path | dict[str, Any],
    data: Source = (),
    *,
    model: str | list[str],
    each: Literal[False] = False,
    **keys: Any,
) -> Result | StoredResult: ...
@overload
def sweep(
    study: str | Path | dict[str, Any],
    data: Source = (),
    *,
    model: str | list[str],
    each: Literal[True],
    **keys: Any,
) -> Leaderboard: ...
@warning_filters_kept()
def sweep(
    study: str | Path | dict[str, Any],
    data: Source = (),
    *,
    model: str | list[str],
    each: bool = False,
    trials: int | None = None,
    track: bool = True,
    out: Place = None,
    executor: Executor | None = None,
    **keys: Any,
) -> Result | StoredResult | Leaderboard:
    """Search models' settings on validation rows, and test the best beside its defaults and the baselines.

    `model` is a name, a list of them or "all"; several share the budget, and their best trials are blended.
    `trials`, `space`, `name`, `sampler`, `pruner`, `timeout`, `folds` and `storage` are the options of `fluxml sweep`.
    All else is as for `run`. A tracked sweep is resumed by the same call, and one that has finished is read
    from its folder. Any other is held in memory.
    """
    from fluxml.studies.sweep import SweepCommand, SweepOptions, open_sweep

    given = {name: keys.pop(name) for name in SWEEP_OPTIONS if name in keys}
    options = SweepOptions.parse(given | {"model": model, "trials": trials})
    settings = load_study(study, _dotted(keys))
    if each:
        return _leaderboard(SweepCommand(settings, options), data, out, executor, track)
    with open_sweep(settings, options, data, keep=track) as held:
        finished = held.run(executor, out)
    _warn(finished)
    if swept := finished.results:
        return Result(
            swept.results, held.command, swept, swept.trials, swept.extras.remarks, **_where(finished)
        )
    assert finished.folder
    return StoredResult.of(finished.folder, finished.summary)


@overload
def fill_gaps(data: Source = (), *, each: Literal[False] = False, **keys: Any) -> FilledGaps: ...
@overload
def fill_gaps(data: Source = (), *, each: Literal[True], **keys: Any) -> Leaderboard: ...
@warning_filters_kept()
def fill_gaps(
    data: Source = (),
    *,
    each: bool = False,
    track: bool = True,
    out: Place = None,
    executor: Executor | None = None,
    **keys: Any,
) -> FilledGaps | Leaderboard:
    """Fill a flux tower's gaps and sum its budget.

    Other keywords are the keys of `fluxml gapfill`, such as `target="NEE,LE"`, `ustar=0.3` or
    `site={"latitude": 51.0, "longitude": 13.6, "utc_offset": 1}`. `filler` names a saved one to fill with.
    All else is as for `run`.
    """
    command = GapfillCommand(Gapfill.parse(nested(_dotted(keys))), each)
    if each:
        return _leaderboard(command, data, out, executor, track)
    finished = drive(command, data, out, executor, track=track)
    _warn(finished)
    assert finished.results
    return FilledGaps(command, finished.results, **_where(finished))


def _dotted(keys: dict[str, Any]) -> dict[str, Any]:
    return {"data.sites" if name == "sites" else name: value for name, value in keys.items()}


def _leaderboard(
    command: AnyCommand, data: Source, out: Place, executor: Executor | None, track: bool
) -> Leaderboard:
    finished = drive_each(command, data, out, executor, track=track)
    _warn(finished, depth=1)
    assert finished.results
    return replace(finished.results, **_where(finished))


def _where(finished: Finished[Any]) -> dict[str, Any]:
    return {"folder": finished.folder, "summary": finished.summary or None}


def _warn(finished: Finished[Any], depth: int = 0) -> None:
    """The warnings point at the user's call, which is `depth` calls further up than the public function."""
    unsent = [f"The results are on disk. {finished.unsent}"] if finished.unsent else []
    for message in [*finished.notes, *unsent]:
        warnings.warn(message, stacklevel=4 + depth)
