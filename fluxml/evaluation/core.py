"""From a study and a table to results: every command, sweep and notebook comes through here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from fluxml.data.table import Table
from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.fitting import fit_candidates, held_out
from fluxml.evaluation.fold import Fold, Ranked
from fluxml.evaluation.preparation import Plan, PreparedStudy, plan_study
from fluxml.evaluation.results import Results
from fluxml.evaluation.scoring import Scored, score_fit
from fluxml.evaluation.study import Study
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.models.threads import thread_limit

# Told each candidate's scores as soon as they are final.
Listener = Callable[[PreparedStudy, Scored], None]
# Names the winner from the validation losses, or leaves it to the lowest with None.
Chooser = Callable[[Ranked], str | None]


def evaluate(
    study: Study, table: Table, executor: Executor | None = None, progress: Progress = silent
) -> Results:
    """Fit, blend, calibrate and score a study's models. `Results.predictor()` is the chosen one."""
    return carry_out(plan_study(study, table), executor or Executor(), progress)


@thread_limit(1)
def carry_out(
    plan: Plan,
    executor: Executor,
    progress: Progress = silent,
    listener: Listener | None = None,
    choose: Chooser | None = None,
    checkpoints: Path | None = None,
) -> Results:
    """Each fold's winner is the best on its own validation rows, unless `choose` names one.

    The model of all rows has no test rows left, so it is chosen on the validation rows of all folds.
    Fits are kept in the folder `checkpoints`.
    """

    def fitted(
        setup: PreparedStudy, number: int, candidates: Sequence[Candidate], listener: Listener | None = None
    ) -> Ranked:
        target_rows = held_out(setup, number)
        scored = {}
        for fit in fit_candidates(setup, candidates, executor, progress, checkpoints):
            scored[fit.candidate.label] = score_fit(setup.task, target_rows, fit)
            if listener:
                listener(setup, scored[fit.candidate.label])
        return Ranked(setup, target_rows, {each.label: scored[each.label] for each in candidates})

    def winner(ranked: Ranked) -> str:
        return (choose and choose(ranked)) or ranked.ranking[0]

    several = len(plan.folds) > 1
    folds = []
    for number, setup in enumerate(plan.folds, 1):
        if several:
            progress("folds", number - 1, len(plan.folds))
        ranked = fitted(setup, number, setup.candidates, None if several else listener)
        folds.append(Fold(setup, ranked.target_rows, ranked.scored, winner(ranked)))
    results = Results.of(folds)
    if several:
        progress("folds", len(folds), len(folds))
    if several and listener:
        for scored in results.scored.values():
            listener(results.setup, scored)
    if plan.final is None:
        return results

    best = winner(results)
    is_blend = results.scored[best].fit.weights
    final = fitted(plan.final, 0, [each for each in plan.final.candidates if is_blend or each.label == best])
    return replace(results, final=Fold(plan.final, final.target_rows, final.scored, best))
