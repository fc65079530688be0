"""Trying the methods on artificial gaps, and filling the real ones with the best."""

import numpy as np
import pandas as pd

from fluxml.errors import InputError
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.tower.budgets import Errors
from fluxml.tower.filler import Filler, Filling
from fluxml.tower.gaps import CALM, artificial_gaps, calmest_nights, trial_lengths
from fluxml.tower.methods import MDS, FillData, FillJob, JobResult, run_job
from fluxml.tower.options import FillOptions
from fluxml.tower.record import TowerRecord
from fluxml.tower.selection import (
    BLEND,
    Calibration,
    blend_weights,
    blended,
    describe_gaps,
    expected_errors,
    score_apart,
    score_methods,
    with_blend,
)

FOLDS = 5


def fill(
    record: TowerRecord, settings: FillOptions, executor: Executor, progress: Progress = silent
) -> Filling:
    """Fit a filler, and fill the record. A gap of a kind that the record is too short to try stays empty."""
    data = FillData.of(record, settings)
    seed = settings.seed
    flux = data.flux
    learners = data.learners.names
    masks = artificial_gaps(flux, data.steps_a_day, FOLDS, np.random.default_rng(seed))
    jobs = [FillJob(seed + 1 + fold, hidden, blind=True) for fold, hidden in enumerate(masks)]
    jobs.append(FillJob(seed + 1 + FOLDS))  # the real gaps
    calm = calmest_nights(flux, record.filter.ustar, record.filter.radiation)
    tries_calm_nights = record.filter.thresholds["threshold"].notna().any() and calm.any()
    if tries_calm_nights:
        jobs.append(FillJob(seed + 2 + FOLDS, calm))
    done: dict[int, JobResult] = {}
    progress(f"filling {settings.target}", 0, len(jobs))
    for number, result in executor.map(run_job, data, jobs):
        done[number] = result
        progress(f"filling {settings.target}", len(done), len(jobs))

    trials = pd.concat(
        [_trials(data, jobs[fold], done[fold], fold) for fold in range(FOLDS)], ignore_index=True
    )
    if trials["fold"].nunique() < 2:
        raise InputError(
            "Too few measured values lie close together to try the filling on. Choose another period."
        )
    methods = [MDS, *learners]
    weights = blend_weights(trials, learners)
    if len(learners) > 1:
        trials = with_blend(trials, learners)
        methods.append(BLEND)
    (final,), models = done[FOLDS]
    kinds = len(trial_lengths(len(flux), data.steps_a_day))
    real = describe_gaps(final, flux, data.steps_a_day)
    scores = score_methods(trials, methods)
    expected = expected_errors(scores, real["kind"][real["kind"] < kinds])
    eligible = expected if settings.method in ("auto", MDS) else expected.drop(MDS)
    best = str(eligible.idxmin())
    if tries_calm_nights:
        nights = _trials(data, jobs[-1], done[FOLDS + 1], FOLDS)
        nights[BLEND] = blended(nights, learners, weights)
        scores = pd.concat([scores, score_apart(trials, nights, methods, CALM)], ignore_index=True)

    calibration = Calibration.fit(trials, best)
    seen = trials[~trials["blind"]]
    seen = seen.assign(error=seen[best] - seen["observed"], half=calibration.half_width(seen))
    errors = Errors.of(seen, pd.factorize(record.table.time.normalize())[0])
    in_shortest_gaps = seen["kind"] == seen["kind"].min()
    noise = (seen["error"][in_shortest_gaps] ** 2).mean()
    filler = Filler(data, best, models, weights, kinds, calibration, errors, noise, scores, expected)
    return filler.finish(data, final)


def _trials(data: FillData, job: FillJob, result: JobResult, fold: int) -> pd.DataFrame:
    """The measured rows inside a job's artificial gaps: with their weather, and perhaps again `blind`."""
    assert job.hidden is not None
    return pd.concat(
        describe_gaps(each, np.where(job.hidden, np.nan, data.flux), data.steps_a_day)
        .assign(fold=fold, blind=bool(blind), observed=pd.Series(data.flux))
        .dropna(subset="observed")
        for blind, each in enumerate(result.fills)
    )
