"""Which of a sweep's trials are refitted for its closing comparison, and which wins it."""

from dataclasses import replace
from itertools import chain

from fluxml.errors import InputError
from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.fold import Ranked
from fluxml.evaluation.preparation import PreparedStudy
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
        f"{next(chain(errors, ['the time ran out']))}. Change the space, or give more --trials or --timeout."
    )


def best_of_each(records: list[TrialRecord]) -> dict[str, TrialRecord]:
    """By model, the best first."""
    found: dict[str, TrialRecord] = {}
    for record in ranked(records):
        found.setdefault(record.model, record)
    return found


def with_finalists(trials: Trials, records: list[TrialRecord], setup: PreparedStudy) -> PreparedStudy:
    """Each model's best trial, the leader's defaults and the rivals. Of several models, also the next best trials."""
    defaults = {each.model: each for each in setup.candidates if each.model in trials.defaults}
    rivals, best = [each for each in setup.candidates if each.model not in defaults], best_of_each(records)

    def tuned(record: TrialRecord, label: str) -> Candidate:
        return replace(defaults[record.model], label=label, params=trials.params(record.model, record.point))

    chosen, leader = [tuned(record, model) for model, record in best.items()], defaults[next(iter(best))]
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


def winner(trials: Trials, results: Ranked) -> str | None:
    """Of one model, its best variant. Of several, their blend, unless a member is far better on validation rows.

    The members were picked by their validation losses, while the blend's is cross-fitted, so a small lead is luck.
    """
    if len(trials.defaults) == 1:
        return results.leader(next(iter(trials.defaults)))
    losses, blend = results.validation_losses, results.leader("blend")
    return blend if blend and losses[blend] <= (1 + LUCK) * losses.min() else None
