"""How well forecasts warn of high values: thresholds passed, and the size and time of peaks."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from fluxml.analysis.distributions import exceedance
from fluxml.analysis.floods import peak_errors, reliability, warning_scores
from fluxml.data.splits import Role
from fluxml.evaluation.fitting import scored_mask
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.results import CHOSEN, Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures import forecasts
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.report.sections.spans import span_unit
from fluxml.report.sections.verdict import in_a_sentence
from fluxml.studies.analysis import Analysis

HIGH_FORECASTS = 0.95  # the top twentieth of a series' forecasts at a lead
DRAWN_MODELS = 4


class Floods(Analysis):
    """For the first target. Each series' thresholds are these quantiles of its values before the test period."""

    pools_folds = True

    quantiles: list[Annotated[float, Field(gt=0, lt=1)]] = Field([0.95, 0.99], min_length=1)

    def check(self, setup: PreparedStudy) -> None:
        self.require_task(setup, "forecast")

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        name = results.setup.task.targets[0]
        level = self.quantiles[0]
        best = results.chosen
        tested = {label: self.tested(results, label) for label in dict.fromkeys([best, *results.ranking])}
        by_lead = pd.DataFrame(
            {"model": label, "quantile": q, "lead": lead, **_warnings(own, q)}
            for label, rows in tested.items()
            for q in self.quantiles
            for lead, own in rows.groupby("lead")
        )
        overall = pd.DataFrame(
            {"quantile": q, "model": label, **_warnings(rows, q)}
            for q in self.quantiles
            for label, rows in tested.items()
        )
        peaks = pd.concat(
            [_peaks(results, rows, level).assign(model=label) for label, rows in tested.items()]
        )
        own = overall.iloc[0]
        text = [
            f"A flood is {name} above a quantile of its series' values before the test period, and a warning is a "
            f"probability of a half or more. Over all leads, {in_a_sentence(best)} warns of {own['hits']:,} of the "
            f"{own['hits'] + own['misses']:,} values above the {level:g} quantile, "
            f"with {own['false alarms']:,} false alarms. "
            f"Its intervals cover {100 * _high_coverage(tested[best]):.0f} % of its highest twentieth of forecasts."
        ]
        rivals = (
            "Climatology is the share of earlier values above the threshold; persistence is the last state."
        )
        tables = [
            ReportTable("floods", f"Warnings, over all series and leads. {rivals}", overall),
            ReportTable("floods_by_lead", "The same for each lead.", by_lead, shown=False),
            ReportTable(
                "flood_peaks",
                f"The peaks of the floods above the {level:g} quantile, against the highest forecast at one lead within "
                "a horizon of them; and the coverage of the highest twentieth of each series' forecasts.",
                peaks[["model", *peaks.columns.drop("model")]],
            ),
        ]
        curves = {
            label: reliability(
                (rows["observed"] > rows[f"above {level}"]).to_numpy(), rows[f"p {level}"].to_numpy()
            )
            for label, rows in list(tested.items())[:DRAWN_MODELS]
        }
        caption = (
            f"Left: how often {name} passed its {level:g} quantile against the forecast probability; reliable "
            f"forecasts lie on the diagonal. Right: the Brier skill of {in_a_sentence(best)}."
        )
        skill = by_lead[(by_lead["model"] == best) & (by_lead["quantile"] == level)].set_index("lead")
        figure = Figure.of("reliability", caption, forecasts.reliability, curves, skill.filter(like="skill"))
        return [Section("Floods", text, tables, [figure])]

    def tested(self, results: Results, label: str) -> pd.DataFrame:
        """A model's scored test rows, with each quantile's threshold `above Q` and its probability `p Q`."""
        found = []
        for fold in results.folds:
            table = fold.setup.table
            name = fold.setup.task.targets[0]
            scored = fold.winner if label == CHOSEN else fold.scored[label]
            earlier = np.isin(fold.setup.split.of(table), [Role.TRAIN, Role.VALIDATION])
            values = pd.Series(table.measured(name))[earlier].groupby(table.frame["series"][earlier])
            mask = (
                scored_mask(fold.target_rows, Role.TEST) & (fold.target_rows["variable"] == name).to_numpy()
            )
            rows = scored.rows()[mask].filter(
                ["time", "series", "lead", "observed", "last", "predicted", "lower", "upper"]
            )
            draws = scored.draws(mask)
            for q in self.quantiles:
                rows[f"above {q}"] = limit = (
                    rows["series"].astype(str).map(values.quantile(q)).to_numpy(float)
                )
                rows[f"p {q}"] = exceedance(draws, limit)
            found.append(rows[np.isfinite(limit)])
        return pd.concat(found, ignore_index=True)


def _warnings(rows: pd.DataFrame, level: float) -> dict[str, float]:
    limit = rows[f"above {level}"]
    references = {
        "climatology": np.full(len(rows), 1 - level),
        "persistence": (rows["last"] > limit).to_numpy(),
    }
    return warning_scores((rows["observed"] > limit).to_numpy(), rows[f"p {level}"].to_numpy(), references)


def _high_coverage(rows: pd.DataFrame) -> float:
    high = rows[rows.groupby(["series", "lead"], observed=True)["predicted"].rank(pct=True) > HIGH_FORECASTS]
    return float(high["observed"].between(high["lower"], high["upper"]).mean())


def _peaks(results: Results, rows: pd.DataFrame, level: float) -> pd.DataFrame:
    """At the first, the middle and the last lead."""
    horizon = int(rows["lead"].max())
    length, unit = span_unit(results.setup.table)
    found = []
    for lead in sorted({1, (horizon + 1) // 2, horizon}):
        own = rows[rows["lead"] == lead]
        floods = []
        for _, series in own.groupby("series", observed=True):
            grid = (
                series.set_index("time")[["observed", "predicted"]]
                .sort_index()
                .asfreq(results.setup.table.step)
            )
            floods.append(
                peak_errors(
                    grid["observed"].to_numpy(),
                    grid["predicted"].to_numpy(),
                    series[f"above {level}"].iloc[0],
                    horizon,
                )
            )
        peaks = pd.concat(floods).astype(float)
        error = 100 * (peaks["predicted"] - peaks["observed"]) / peaks["observed"].abs()
        found.append(
            {
                "lead": lead,
                "floods": len(peaks),
                "size: bias %": error.mean(),
                "size: error %": error.abs().mean(),
                f"late ({unit})": length * peaks["late"].mean(),
                f"timing error ({unit})": length * peaks["late"].abs().mean(),
                "coverage when high": _high_coverage(own),
            }
        )
    return pd.DataFrame(found)
