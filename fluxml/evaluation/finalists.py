"""Which of a sweep's trials are refitted for its closing comparison, and which wins it."""

from dataclasses import replace
from functools import partial

from fluxml.errors import InputError
from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.fold import Ranked
from fluxml.evaluation.preparation import Plan, PreparedStudy
from fluxml.evaluation.trials import Trials
from fluxml.tuning.search import TrialRecord

RUNNERS_UP = 2
LUCK = 0.05  # the share of its validation loss that the best of many trials may owe to those very rows


def ranked(records: list[TrialRecord]) -> list[TrialRecord]:
    """The completed trials, best first."""
    if complete := [record for record in records if record.state == "COMPLETE"]:
        return sorted(complete, key=lambda record: record.value)
    errors = (record.facts["error"] for record in records if "error" in record.facts)
    raise InputError(
        f"None of the {len(records)} trials was completed: "
        f"{next(errors, 'the time ran out')}. Change the space, or give more --trials or --timeout."
    )


def best_of_each(records: list[TrialRecord]) -> dict[str, TrialRecord]:
    """By model, the best first."""
    found: dict[str, TrialRecord] = {}
    for record in ranked(records):
        found.setdefault(record.model, record)
    return found


def saved_turn(records: list[TrialRecord], refit: bool) -> int:
    """The turn whose settings the saved model has. Values of different turns cannot be compared.

    The model of all rows takes the first, which has the most trials. Otherwise the last turn's model is saved.
    """
    turns = {record.turn for record in ranked(records)}
    return min(turns) if refit else max(turns)


def saved_trials(records: list[TrialRecord], refit: bool) -> list[TrialRecord]:
    turn = saved_turn(records, refit)
    return [record for record in records if record.turn == turn]


def with_finalists(plan: Plan, trials: Trials, records: list[TrialRecord]) -> Plan:
    """The plan of the closing comparison. Where months take turns, each turn has the settings that it found itself."""
    if len(trials.turns) == 1:
        return plan.changed(partial(_finalists, trials, records))
    folds = [_finalists_of_turn(trials, records, turn, setup) for turn, setup in enumerate(plan.folds, 1)]
    turn = saved_turn(records, refit=True)
    return Plan(folds, plan.final and _finalists_of_turn(trials, records, turn, plan.final))


def _defaults_and_rivals(
    trials: Trials, setup: PreparedStudy
) -> tuple[dict[str, Candidate], list[Candidate]]:
    defaults = {each.model: each for each in setup.candidates if each.model in trials.defaults}
    return defaults, [each for each in setup.candidates if each.model not in defaults]


def _finalists(trials: Trials, records: list[TrialRecord], setup: PreparedStudy) -> PreparedStudy:
    """Each model's best trial, the leader's defaults and the rivals. Of several models, also the next best trials."""
    defaults, rivals = _defaults_and_rivals(trials, setup)
    best = best_of_each(records)

    def tuned(record: TrialRecord, label: str) -> Candidate:
        return replace(defaults[record.model], label=label, params=trials.params(record.model, record.point))

    chosen = [tuned(record, model) for model, record in best.items()]
    leader = defaults[chosen[0].model]
    if len(defaults) == 1:
        return replace(setup, candidates=[*chosen, leader, *rivals])
    others = [record for record in ranked(records) if record is not best[record.model]][:RUNNERS_UP]
    baselines = [
        each for model, each in defaults.items() if model not in best and model in setup.study.baselines
    ]
    for each in [leader, *(tuned(record, f"{record.model}/trial{record.number}") for record in others)]:
        if not any((each.model, each.settings) == (other.model, other.settings) for other in chosen):
            chosen.append(each)
    return replace(setup, candidates=[*chosen, *baselines, *rivals])


def _finalists_of_turn(
    trials: Trials, records: list[TrialRecord], turn: int, setup: PreparedStudy
) -> PreparedStudy:
    """Each model's best trial in this turn, or its defaults if it completed none. All turns have the same labels."""
    defaults, rivals = _defaults_and_rivals(trials, setup)
    complete = [record for record in records if record.turn == turn and record.state == "COMPLETE"]
    best = best_of_each(complete) if complete else {}
    candidates = []
    for model, default in defaults.items():
        params = trials.params(model, best[model].point) if model in best else default.params
        candidates.append(replace(default, label=model, params=params))
    if len(defaults) == 1:
        candidates += defaults.values()
    return replace(setup, candidates=[*candidates, *rivals])


def winner(trials: Trials, results: Ranked) -> str | None:
    """Of one model, its best variant. Of several, their blend, unless a member is far better on validation rows.

    The members were picked by their validation losses, while the blend's is cross-fitted, so a small lead is luck.
    """
    if len(trials.defaults) == 1:
        return results.leader(next(iter(trials.defaults)))
    losses = results.validation_losses
    blend = results.leader("blend")
    return blend if blend and losses[blend] <= (1 + LUCK) * losses.min() else None
