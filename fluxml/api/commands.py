"""The commands as functions."""

import warnings
from pathlib import Path
from typing import Any, Literal, TypeVar, overload

from fluxml.api.results import FilledGaps, Result, Saved
from fluxml.errors import InputError
from fluxml.evaluation.core import evaluate
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.models.threads import thread_limit
from fluxml.settings import nested
from fluxml.sources.opening import Source, open_source
from fluxml.studies.each import Leaderboard
from fluxml.studies.gapfill.config import Gapfill
from fluxml.studies.gapfill.workflow import OpenTower, fill_each
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_each, run_study
from fluxml.system.sharing import warning_filters_kept

SWEEP_OPTIONS = ["space", "name", "sampler", "pruner", "timeout", "folds", "storage"]

T = TypeVar("T")
SavedT = TypeVar("SavedT", bound=Saved)
Place = str | Path | None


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
    settings = load_study(study, _dotted(keys))
    if each:
        return _warned(run_each(settings, data, out, executor, track=_tracked(track, out)))
    if track:
        finished = _warned(run_study(settings, data, out, executor))
        assert finished.results
        return Result(finished.results, folder=finished.folder, summary=finished.summary)
    table = open_source(data, settings.data, settings.site, settings.example)
    with or_local(executor) as executor:
        return _saved(Result(evaluate(settings, table, executor)), out)


@overload
def sweep(
    study: str | Path | dict[str, Any],
    data: Source = (),
    *,
    model: str | list[str],
    each: Literal[False] = False,
    **keys: Any,
) -> Result: ...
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
) -> Result | Leaderboard:
    """Search models' settings on validation rows, and test the best beside its defaults and the baselines.

    `model` is a name, a list of them or "all"; several share the budget, and their best trials are blended.
    `trials`, `space`, `name`, `sampler`, `pruner`, `timeout`, `folds` and `storage` are the options of `fluxml sweep`.
    All else is as for `run`. A tracked sweep is resumed by the same call; any other is held in memory.
    """
    from fluxml.studies.sweep import SweepOptions, open_sweep, sweep_each

    given = {name: keys.pop(name) for name in SWEEP_OPTIONS if name in keys}
    options, settings = (
        SweepOptions.parse(given | {"model": model, "trials": trials}),
        load_study(study, _dotted(keys)),
    )
    if each:
        return _warned(sweep_each(settings, options, data, out, executor, track=_tracked(track, out)))
    with open_sweep(settings, options, data, keep=track) as held, or_local(executor) as executor:
        finished = _warned(held.run(executor, out)) if track else None
        swept = held.swept[0] if held.swept else held.evaluate(executor)
    if finished:
        return Result(*swept, folder=finished.folder, summary=finished.summary)
    return _saved(Result(*swept), out)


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
    settings = Gapfill.parse(nested(_dotted(keys)))
    if each:
        return _warned(fill_each(settings, data, out, executor, track=_tracked(track, out)))
    opened = OpenTower.of(settings, data)
    if track:
        filled = _warned(opened.run(out, executor))
        return FilledGaps(filled.tower, opened, folder=filled.folder, summary=filled.summary)
    with or_local(executor) as executor, thread_limit(1):
        return _saved(FilledGaps(opened.fill(executor), opened), out)


def _dotted(keys: dict[str, Any]) -> dict[str, Any]:
    return {"data.sites" if name == "sites" else name: value for name, value in keys.items()}


def _tracked(track: bool, out: Place) -> bool:
    if out and not track:
        raise InputError("With each=True, the series' folders are written only if track=True.")
    return track


def _saved(result: SavedT, out: Place) -> SavedT:
    if out:
        result.save(out)
    return result


def _warned(outcome: T) -> T:
    if unsent := getattr(outcome, "unsent", ""):
        warnings.warn(f"The results are on disk. {unsent}", stacklevel=4)
    return outcome
