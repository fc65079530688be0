"""How forecasts fare as they reach further, and whether their uncertainty is right."""

from fluxml.analysis.scores import LABELS
from fluxml.data.splits import Role
from fluxml.evaluation.fitting import scored_mask
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.results import Results, pooled
from fluxml.evaluation.scoring import ensembles
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures import forecasts
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.report.sections.spans import span_unit
from fluxml.report.sections.verdict import in_a_sentence
from fluxml.studies.analysis import Analysis

DRAWN_MODELS = 8
DRAWN_SERIES = 3
DRAWN_TARGETS = 4


class Leads(Analysis):
    pools_folds = True

    def check(self, setup: PreparedStudy) -> None:
        self.require_task(setup, "forecast")

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        table = results.setup.table
        labels = results.order[:DRAWN_MODELS]
        scores = (
            ensembles(pooled(results.scores))
            .query("split == 'test'")
            .set_index("model")
            .loc[labels]
            .reset_index()
        )
        best = results.chosen_rows()
        figures = []
        length, unit = span_unit(table)
        for number, name in enumerate(
            results.setup.task.targets[:DRAWN_TARGETS] if best["lead"].max() > 1 else [], 1
        ):
            rows = best[best["variable"] == name]
            label = table.label(name)
            series = dict(list(rows.groupby("series", observed=True))[-DRAWN_SERIES:])
            caption = (
                f"Consecutive forecasts of {name} by {in_a_sentence(results.chosen)}, round the test period's "
                "highest value."
            )
            figures.append(Figure.of(f"fans_{number}", caption, forecasts.fans, series, table.step, label))
            axes = {
                "mae": f"MAE of {label}",
                "skill": "Skill over the last value",
                "crps": f"CRPS of {label}",
                "coverage": "Coverage of the 90 % interval",
            }
            drawn = scores[scores["variable"] == name]
            caption = f"Test scores of {name} over all series. Skill is 1 − MAE / the MAE of the last value."
            figures.append(
                Figure.of(f"leads_{number}", caption, forecasts.by_lead, drawn, axes, f"{length:g} {unit}")
            )

        tested = scored_mask(results.target_rows, Role.TEST)
        caption = "Where observations fall in the forecast distributions. Flat is calibrated; high ends mean too narrow."
        levels = {label: results.compared[label].terms["pit"].to_numpy()[tested] for label in labels}
        figures.append(Figure.of("pit", caption, forecasts.pit_histograms, levels))
        means = scores.groupby(["variable", "model"], sort=False).agg(
            mae=("mae", "mean"),
            skill=("skill", "mean"),
            crps=("crps", "mean"),
            width=("width", "mean"),
            **{"lowest coverage": ("coverage", "min"), "highest coverage": ("coverage", "max")},
        )
        means = means.reset_index().sort_values("variable", kind="stable").rename(columns=LABELS)
        return [
            Section(
                "Leads and uncertainty",
                [],
                [ReportTable("leads", "Test scores over all series and leads.", means)],
                figures,
            )
        ]
