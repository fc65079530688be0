"""What the study found, in sentences."""

import numpy as np
import pandas as pd

from fluxml.analysis.intervals import MIN_STRATUM
from fluxml.analysis.scores import LABELS
from fluxml.analysis.significance import UNTESTED
from fluxml.data.splits import Role
from fluxml.data.table import DAY
from fluxml.evaluation.fitting import scored_mask
from fluxml.evaluation.results import Results, pooled
from fluxml.evaluation.scoring import ensembles, pooled_loss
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


def verdict(results: Results) -> list[str]:
    sentences = [_headline(results), _against_baseline(results), *_featured(results), *_overtaken(results)]
    sentences += [*_against_last_value(results), *_known_ahead(results), *_thin_calibration(results)]
    sentences += [*_folds(results), *_untested(results)]
    if results.setup.table.simulated:
        sentences.append("The data is simulated. Give --data FILE to run the study on your own.")
    return sentences


def _headline(results: Results) -> str:
    rows = results.scored_rows(results.best)
    scores = ensembles(pooled(results.scored[results.best].scores)).query("split == 'test'")
    each, score = by_series(results)[results.best], series_score(results)
    if len(scores) == 1 and results.setup.task.family == "estimate":
        target = results.setup.table.variables[scores["variable"].iloc[0]]
        fit = (
            f"{LABELS[score]} {show(scores[score].iloc[0])}"
            if len(each) < 2
            else median_and_worst(each, score)
        )
        reached = f"{fit} and RMSE {show(scores['rmse'].iloc[0])} {target.unit}".strip()
    else:
        reached = f"a {objective_label(results)} of {show(results.comparison.loc[results.best, 'loss'])}"
        reached = reached if len(each) < 2 else f"{median_and_worst(each, score)} and {reached}"
    covered = rows["observed"].between(rows["lower"], rows["upper"]).mean()
    failed = results.setup.task.family == "estimate" and each.median() < 0
    chosen = f"{results.best}, chosen on validation rows," if len(results.scored) > 1 else results.best
    return (
        f"{chosen} reaches {reached} on {len(rows):,} test values, "
        f"and its 90 % intervals cover {100 * covered:.0f} % of them.{BELOW_THE_MEAN if failed else ''}"
    )


def _best_baseline(results: Results) -> str | None:
    return next(
        (label for label in results.ranking if results.scored[label].fit.candidate.kind.baseline), None
    )


def _best_network(results: Results) -> str | None:
    kinds = {label: results.scored[label].fit.candidate.kind for label in results.ranking}
    return next((label for label, kind in kinds.items() if not (kind.baseline or kind.combines)), None)


def _test(results: Results, label: str, rival: str) -> pd.Series:
    """The test between two models: the score table's own, if one of them is the chosen one."""
    if results.best in (label, rival):
        return results.comparison.loc[rival if label == results.best else label]
    return results.compared_with(rival, [label]).loc[label]


def difference(results: Results, label: str, rival: str) -> str:
    """How `label` does against `rival` on the test rows, as the end of a sentence about `label`."""
    losses = results.comparison["loss"]
    figures = f"{objective_label(results)} {show(losses[label])} against {show(losses[rival])}"
    row = _test(results, label, rival)
    if row["outcome"] == UNTESTED:
        return f"cannot be told from {rival}: the test period is too short ({figures})"
    relation = "beats" if losses[label] < losses[rival] else "loses to"
    relation = "cannot be told from" if row["outcome"] == "within noise" else relation
    return f"{relation} {rival} on the test rows ({figures}, p = {row['p']:.2g})"


def _against_baseline(results: Results) -> str:
    baseline = _best_baseline(results)
    if baseline is None:
        return "No baseline was run, so this is not a comparison: add one with --models."
    if baseline == results.best:
        if len(results.scored) == 1:
            return "It was the only model run."
        rival = _best_network(results) or next(label for label in results.ranking if label != baseline)
        told = rival == results.leader(results.setup.study.featured or "")  # the next sentence tests it
        return "It is a plain baseline: no other model did better on validation rows." + (
            "" if told else f" It {difference(results, baseline, rival)}."
        )
    if results.ranking.index(baseline) < results.ranking.index(results.best):
        tested = difference(results, results.best, baseline)
        return f"The baseline {baseline} did better on validation rows. {results.best} {tested}."
    return f"Against the best baseline, it {difference(results, results.best, baseline)}."


def _featured(results: Results) -> list[str]:
    label = results.leader(results.setup.study.featured or "")
    if label is None or len(results.scored) == 1:
        return []
    if label == results.best:
        return ["It is the published method."]
    rivals = dict.fromkeys(filter(None, [results.best, _best_baseline(results)]))
    return [
        f"The published method, {label}, {'; it '.join(difference(results, label, rival) for rival in rivals)}."
    ]


def _against_last_value(results: Results) -> list[str]:
    naive, network = results.leader("persistence"), _best_network(results)
    if naive is None or network is None:
        return []
    told_apart = _test(results, network, naive)["outcome"] in ("better", "worse")
    plainly = "" if told_apart else "This data cannot tell a network from the last value. "
    return [f"{plainly}The best network, {network}, {difference(results, network, naive)}."]


def _folds(results: Results) -> list[str]:
    months, count = results.setup.split.months, len(results.folds)
    refitted = ["The registered model was then fitted to all rows."] if results.final else []
    if months:
        way = (
            f"Whole months were held out in {max(count, 1)} turn(s), with {months.buffer / DAY:g} days left unused on "
            "either side. That tests other months of the same years, not a new year."
        )
    elif count:
        tested = results.target_rows["time"][results.target_rows["role"] == Role.TEST]
        span = f"from {tested.min():%Y} to {tested.max():%Y}"
        way = f"{count} periods {span} were tested in turn, each with models fitted before it."
    else:
        return refitted
    winners = [fold.best for fold in results.folds]
    if not results.winner and set(winners) - {results.best}:
        # One fold's validation rows may be another's test rows, so this is the figure that no test row has touched.
        predicted = np.concatenate([fold.scored[fold.best].fit.mean for fold in results.folds])
        loss = pooled_loss(results.target_rows, predicted, results.setup.study.objective, Role.TEST)
        way += (
            f" Choosing anew in each ({', '.join(dict.fromkeys(winners))}) gives a test {objective_label(results)} "
            f"of {show(loss)}, against {show(results.comparison.loc[results.best, 'loss'])}."
        )
    return [way, *refitted]


def _untested(results: Results) -> list[str]:
    named = [f"{name} ({reason})" for name, reason in results.untested.items()]
    more = f", and {len(named) - NAMED} more that summary.json names" if len(named) > NAMED else ""
    return [f"Not tested: {'; '.join(named[:NAMED])}{more}."] if named else []


def _known_ahead(results: Results) -> list[str]:
    names = getattr(results.setup.task, "future_inputs", [])
    if not names:
        return []
    listed = ", ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} other inputs"
    return [
        f"The models were given the recorded future of {listed}. Unless that is known in advance, these scores "
        "are an upper bound on the skill of a real forecast, and its intervals must be wider."
    ]


def _thin_calibration(results: Results) -> list[str]:
    count = scored_mask((results.final or results.last_fold).target_rows, Role.VALIDATION).sum()
    return (
        [f"The intervals rest on only {count} validation values: do not rely on them."]
        if count < MIN_STRATUM
        else []
    )


def _overtaken(results: Results) -> list[str]:
    better = results.comparison.index[results.comparison["outcome"] == "better"]
    if better.empty:
        return []
    return [
        f"On the test rows, {', '.join(better)} did better by more than the noise. Test rows never decide the choice."
    ]
