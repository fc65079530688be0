"""A sweep's work: running its missing trials, and the closing comparison of the best."""

import time
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from fluxml.evaluation.core import carry_out
from fluxml.evaluation.finalists import best_of_each, saved_trials, winner, with_finalists
from fluxml.evaluation.results import Results
from fluxml.evaluation.trials import COUNTLESS
from fluxml.report.sections.sweep import sweep_remarks, sweep_section, trial_table
from fluxml.studies.command import Context
from fluxml.studies.publishing import Extras
from fluxml.studies.run_logging import log_candidate, log_study, log_trial
from fluxml.tracking.events import SWEEP
from fluxml.tuning.search import TrialRecord

if TYPE_CHECKING:
    from fluxml.studies.sweep import Sweep

TRIALS = 30


class Swept(NamedTuple):
    results: Results
    trials: pd.DataFrame  # the content of trials.csv
    extras: Extras


class Budget(NamedTuple):
    trials: int
    seconds: float | None

    @property
    def is_spent(self) -> bool:
        return not self.trials or (self.seconds is not None and self.seconds <= 0)


def budget_left(sweep: "Sweep") -> Budget:
    search = sweep.trials.search
    seconds = sweep.options.timeout
    most = int(min(sweep.options.trials or (COUNTLESS if _goes_by_time(sweep) else TRIALS), search.grid_size))
    if seconds and _goes_by_time(sweep):
        seconds -= search.recalled("seconds") or 0
    return Budget(max(0, most - len(search.records())), seconds)


def _goes_by_time(sweep: "Sweep") -> bool:
    """Whether the timeout alone is the budget. It then counts the seconds of earlier runs too."""
    return bool(sweep.options.timeout and sweep.options.trials is None and len(sweep.trials.defaults) > 1)


def search_and_compare(sweep: "Sweep", context: Context) -> Swept:
    """Run the missing trials; then refit the best, beside the default settings and the baselines."""
    trials = sweep.trials
    run = context.run
    log_study(run, trials.setup)
    options = sweep.options.model_dump(exclude={"space", "storage"}) | {"name": sweep.name}
    spaces = {search.model: search.space.described() for search in trials.search.searches.values()}
    described = spaces if len(spaces) > 1 else next(iter(spaces.values()))
    run.log({"sweep": options, "searched": described}, tags={SWEEP: trials.search.id})

    records = _run_missing_trials(sweep, context)
    best_by_model = best_of_each(saved_trials(records, refit=bool(sweep.plan.final)))
    best = next(iter(best_by_model.values()))
    results = carry_out(
        with_finalists(sweep.plan, trials, records),
        context.executor,
        context.progress,
        partial(log_candidate, run),
        partial(winner, trials),
        context.checkpoints,
    )
    run.log({"best": best.point}, {"best_trial": best.number, "best_trial_objective": best.value})

    details = {
        "name": sweep.name,
        "trials": len(records),
        "best_trial": best.number,
        "best_params": trials.params(best.model, best.point),
        "models": {model: trials.params(model, record.point) for model, record in best_by_model.items()},
    }
    method = (
        f"We searched the settings of {', '.join(trials.defaults)} in {len(records)} trials with Optuna's sampler "
        f"'{sweep.options.sampler}', each judged on validation rows."
    )
    sections = [sweep_section(results, trials, records)]
    remarks = sweep_remarks(results, trials, records, sweep.kept)
    return Swept(
        results, trial_table(records, trials), Extras(sections, remarks, {"sweep": details}, [method])
    )


def _run_missing_trials(sweep: "Sweep", context: Context) -> list[TrialRecord]:
    """A trial goes to Optuna first. MLflow is then given whatever it lacks, from earlier runs too."""
    search = sweep.trials.search
    started = time.monotonic()
    if search.is_begun:
        context.run.continue_sweep(search.id)
    search.give_up_on_crashers()
    earlier = search.records()
    budget = budget_left(sweep)
    seconds_before = search.recalled("seconds") or 0
    for record in earlier:
        log_trial(context.run, sweep.trials, record)

    def count(done: int) -> None:
        if _goes_by_time(sweep):
            spent = seconds_before + time.monotonic() - started
            timeout = int(sweep.options.timeout or 0)
            search.remember("seconds", spent)
            context.progress("seconds of trials", min(int(spent), timeout), timeout)
        else:
            context.progress("trials", done, len(earlier) + budget.trials)

    count(len(earlier))
    prunes = sweep.options.pruner == "median"
    with closing(sweep.trials.run(context.executor, budget.trials, budget.seconds, prunes)) as new:
        for done, record in enumerate(new, len(earlier) + 1):
            log_trial(context.run, sweep.trials, record)
            count(done)
    if _goes_by_time(sweep):
        search.remember("seconds", seconds_before + time.monotonic() - started)
    return search.records()
