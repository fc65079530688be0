"""What the study found, in sentences."""

import pandas as pd

from fluxml.analysis.intervals import MIN_STRATUM
from fluxml.analysis.scores import LABELS
from fluxml.analysis.significance import UNTESTED
from fluxml.data.splits import Role
from fluxml.data.table import DAY
from fluxml.evaluation.fitting import scored_mask
from fluxml.evaluation.results import CHOSEN, Results, pooled
from fluxml.evaluation.scoring import ensembles
from fluxml.report.page import show
from fluxml.report.sections.sites import by_series, median_and_worst, series_score

NAMED = 3  # untested series
BELOW_THE_MEAN = (
    " That is worse than the test period's own mean: the model does not carry over to that period."
)


def objective_label(results: Results) -> str:
    """The objective's name, which says so if errors were scaled before they were pooled."""
    objective = results.setup.study.objective
    scaled = objective != "mape" and (results.target_rows["unit"] != 1).any()
    return f"scaled {LABELS[objective]}" if scaled else LABELS[objective].replace(" %", " (%)")


def in_a_sentence(label: str) -> str:
    return "each fold's winner" if label == CHOSEN else label


def verdict(results: Results) -> list[str]:
    sentences = [_headline(results), _against_baseline(results), *_featured(results), *_overtaken(results)]
    sentences += [*_against_last_value(results), *_known_ahead(results), *_thin_calibration(results)]
    sentences += [*_folds(results), *_saved(results), *_untested(results)]
    if results.setup.table.simulated:
        sentences.append("The data is simulated. Give --data FILE to run the study on your own.")
    return sentences


def _headline(results: Results) -> str:
    rows = results.chosen_rows()
    scores = ensembles(pooled(results.headline.scores)).query("split == 'test'")
    each = by_series(results)[results.chosen]
    score = series_score(results)
    if len(scores) == 1 and results.setup.task.family == "estimate":
        target = results.setup.table.variables[scores["variable"].iloc[0]]
        fit = (
            f"{LABELS[score]} {show(scores[score].iloc[0])}"
            if len(each) < 2
            else median_and_worst(each, score)
        )
        reached = f"{fit} and RMSE {show(scores['rmse'].iloc[0])} {target.unit}".strip()
    else:
        reached = f"a {objective_label(results)} of {show(results.comparison.loc[results.chosen, 'loss'])}"
        reached = reached if len(each) < 2 else f"{median_and_worst(each, score)} and {reached}"
    covered = rows["observed"].between(rows["lower"], rows["upper"]).mean()
    failed = results.setup.task.family == "estimate" and each.median() < 0
    return (
        f"{_subject(results)} reaches {reached} on {len(rows):,} test values, "
        f"and its 90 % intervals cover {100 * covered:.0f} % of them.{BELOW_THE_MEAN if failed else ''}"
    )


def _subject(results: Results) -> str:
    if len(results.scored) == 1:
        return results.chosen
    if results.chosen == CHOSEN:
        winners = ", ".join(fold.best for fold in results.folds)
        return f"The model that each fold chose on its own validation rows ({winners})"
    return f"{results.chosen}, chosen on validation rows{' in every fold' if results.has_folds else ''},"


def _best_baseline(results: Results) -> str | None:
    return next(
        (label for label in results.ranking if results.scored[label].fit.candidate.kind.baseline), None
    )


def _best_network(results: Results) -> str | None:
    kinds = {label: results.scored[label].fit.candidate.kind for label in results.ranking}
    return next((label for label, kind in kinds.items() if not (kind.baseline or kind.combines)), None)


def _test(results: Results, label: str, rival: str) -> pd.Series:
    """The test between two models: the score table's own, if one of them is the chosen one."""
    if results.chosen in (label, rival):
        return results.comparison.loc[rival if label == results.chosen else label]
    return results.compared_with(rival, [label]).loc[label]


def difference(results: Results, label: str, rival: str) -> str:
    """How `label` does against `rival` on the test rows, as the end of a sentence about `label`."""
    losses = results.comparison["loss"]
    figures = f"{objective_label(results)} {show(losses[label])} against {show(losses[rival])}"
    row = _test(results, label, rival)
    name = in_a_sentence(rival)
    if row["outcome"] == UNTESTED:
        return f"cannot be told from {name}: the test period is too short ({figures})"
    relation = "beats" if losses[label] < losses[rival] else "loses to"
    relation = "cannot be told from" if row["outcome"] == "within noise" else relation
    return f"{relation} {name} on the test rows ({figures}, p = {row['p']:.2g})"


def _against_baseline(results: Results) -> str:
    baseline = _best_baseline(results)
    if baseline is None:
        return "No baseline was run, so this is not a comparison: add one with --models."
    if baseline == results.chosen:
        if len(results.scored) == 1:
            return "It was the only model run."
        rival = _best_network(results) or next(label for label in results.ranking if label != baseline)
        # The next sentence tests the featured model.
        is_featured = rival == results.leader(results.setup.study.featured or "")
        return "It is a plain baseline: no other model did better on validation rows." + (
            "" if is_featured else f" It {difference(results, baseline, rival)}."
        )
    if results.order.index(baseline) < results.order.index(results.chosen):
        tested = difference(results, results.chosen, baseline)
        return f"The baseline {baseline} did better on validation rows. {results.chosen} {tested}."
    return f"Against the best baseline, it {difference(results, results.chosen, baseline)}."


def _featured(results: Results) -> list[str]:
    label = results.leader(results.setup.study.featured or "")
    if label is None or len(results.scored) == 1:
        return []
    if label == results.chosen:
        return ["It is the published method."]
    rivals = dict.fromkeys(filter(None, [results.chosen, _best_baseline(results)]))
    return [
        f"The published method, {label}, {'; it '.join(difference(results, label, rival) for rival in rivals)}."
    ]


def _against_last_value(results: Results) -> list[str]:
    naive = results.leader("persistence")
    network = _best_network(results)
    if naive is None or network is None:
        return []
    told_apart = _test(results, network, naive)["outcome"] in ("better", "worse")
    plainly = "" if told_apart else "This data cannot tell a network from the last value. "
    return [f"{plainly}The best network, {network}, {difference(results, network, naive)}."]


def _folds(results: Results) -> list[str]:
    count = len(results.folds)
    if months := results.setup.split.months:
        return [
            f"Whole months were held out in {count} turn(s), with {months.buffer / DAY:g} days left unused on "
            "either side. That tests other months of the same years, not a new year."
        ]
    if not results.has_folds:
        return []
    tested = results.target_rows["time"][results.target_rows["role"] == Role.TEST]
    span = f"from {tested.min():%Y} to {tested.max():%Y}"
    return [f"{count} periods {span} were tested in turn, each with models fitted before it."]


def _saved(results: Results) -> list[str]:
    """Which model is saved, and how it was chosen."""
    if not (results.has_folds and len(results.scored) > 1):
        return ["The registered model was then fitted to all rows."] if results.final else []
    if not results.final:
        return [
            f"The registered model is the last fold's winner, {results.best}, as it was fitted for that fold."
        ]
    sentence = (
        f"The registered model is {results.best}, chosen on the validation rows of all folds and then fitted to "
        "all rows."
    )
    if results.best != results.chosen:
        sentence += " That choice has seen other folds' test rows, so its own test score may be optimistic."
    return [sentence]


def _untested(results: Results) -> list[str]:
    named = [f"{name} ({reason})" for name, reason in results.untested.items()]
    more = f", and {len(named) - NAMED} more that summary.json names" if len(named) > NAMED else ""
    return [f"Not tested: {'; '.join(named[:NAMED])}{more}."] if named else []


def _known_ahead(results: Results) -> list[str]:
    names = results.setup.task.future_inputs
    if not names:
        return []
    listed = ", ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} other inputs"
    return [
        f"The models were given the recorded future of {listed}. Unless that is known in advance, these scores "
        "are an upper bound on the skill of a real forecast, and its intervals must be wider."
    ]


def _thin_calibration(results: Results) -> list[str]:
    count = scored_mask(results.saved.target_rows, Role.VALIDATION).sum()
    return (
        [f"The intervals rest on only {count} validation values: do not rely on them."]
        if count < MIN_STRATUM
        else []
    )


def _overtaken(results: Results) -> list[str]:
    better = results.comparison.index[results.comparison["outcome"] == "better"]
    if better.empty:
        return []
    rule = (
        "A fold's test rows never decide its choice."
        if results.has_folds
        else "Test rows never decide the choice."
    )
    return [f"On the test rows, {', '.join(better)} did better by more than the noise. {rule}"]
