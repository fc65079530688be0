"""Trying the methods on artificial gaps, and filling the real ones with the best."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fluxml.errors import InputError
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.tower.gaps import KINDS, artificial_gaps, trial_lengths
from fluxml.tower.methods import MDS, FillData, FillJob, FillResult, run_job
from fluxml.tower.selection import (
    BLEND,
    Calibration,
    blended,
    describe_gaps,
    expected_errors,
    score_methods,
    with_blend,
)

FOLDS = 5
REPEATS = 3  # final fits of each learner, which are averaged


@dataclass(frozen=True)
class Filling:
    """`rows` has the record's steps: `value`, `flag`, the interval's `half` width, `kind`, `day` and `guessed`.

    `trials` has the same for the artificial gaps, with their `fold`, `row` and `error`. `expected` is
    each method's RMSE over gaps like the real ones.
    """

    method: str
    rows: pd.DataFrame
    trials: pd.DataFrame
    scores: pd.DataFrame
    expected: pd.Series


def fill(
    fill_data: FillData, method: str, seed: int, executor: Executor, progress: Progress = silent
) -> Filling:
    """`method` is auto, mds or ml. A gap of a kind that the record is too short to try stays empty."""
    flux, learners = fill_data.flux, list(fill_data.learners)
    masks = artificial_gaps(flux, fill_data.steps_a_day, FOLDS, np.random.default_rng(seed))
    jobs = [FillJob(seed + 1 + fold, hidden) for fold, hidden in enumerate(masks)]
    jobs += [FillJob(seed + 1 + FOLDS + repeat) for repeat in range(REPEATS if learners else 1)]
    done: dict[int, list[FillResult]] = {}
    progress("filling", 0, len(jobs))
    for number, results in executor.map(run_job, fill_data, jobs):
        done[number] = results
        progress("filling", len(done), len(jobs))

    trials = _trials(fill_data, masks, [done[fold] for fold in range(FOLDS)])
    finals = [done[number][0] for number in range(FOLDS, len(jobs))]
    final = finals[0]._replace(values=sum(each.values for each in finals) / len(finals))
    gaps = describe_gaps(final, flux, fill_data.steps_a_day)
    gaps = gaps[gaps["kind"] < len(trial_lengths(len(flux), fill_data.steps_a_day))]
    methods = [MDS, *learners]
    if len(learners) > 1:
        gaps = gaps.assign(**{BLEND: blended(trials, gaps, learners)})
        trials = with_blend(trials, learners)
        methods.append(BLEND)
    scores = score_methods(trials, methods)
    expected = expected_errors(scores, gaps["kind"])
    best = str((expected.drop(MDS) if method == "ml" else expected).idxmin())

    calibration = Calibration.fit(trials, best)
    if best == MDS:
        flag = fill_data.sampled(flux).flag[gaps["row"]]
    else:
        flag = np.array([kind.flag for kind in KINDS])[gaps["kind"]]
        flag = np.minimum(flag + gaps["guessed"], 3)
    rows = gaps.assign(value=gaps[best], flag=flag, half=calibration.half_width(gaps))
    rows = rows[["value", "flag", "half", "kind", "guessed"]].astype(float).reindex(range(len(flux)))
    rows.loc[np.isfinite(flux), "flag"] = 0
    rows["value"] = np.where(np.isfinite(flux), flux, rows["value"])
    rows["day"] = final.day
    seen = trials[~trials["blind"]]
    seen = seen.assign(error=seen[best] - seen["observed"], half=calibration.half_width(seen))
    return Filling(best, rows, seen[["fold", "row", "kind", "day", "error", "half"]], scores, expected)


def _trials(fill_data: FillData, masks: np.ndarray, folds: list[list[FillResult]]) -> pd.DataFrame:
    """The measured rows inside the artificial gaps, once with their weather and once `blind`."""
    parts = [
        describe_gaps(result, np.where(hidden, np.nan, fill_data.flux), fill_data.steps_a_day)
        .assign(fold=fold, blind=bool(blind), observed=pd.Series(fill_data.flux))
        .dropna(subset="observed")
        for fold, (hidden, results) in enumerate(zip(masks, folds, strict=True))
        for blind, result in enumerate(results)
    ]
    trials = pd.concat(parts, ignore_index=True)
    if trials["fold"].nunique() < 2:
        raise InputError(
            "Too few measured values lie close together to try the filling on. Choose another period."
        )
    return trials
