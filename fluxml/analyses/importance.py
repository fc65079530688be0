"""Which inputs matter."""

from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.pipeline.inputs import rank_inputs
from fluxml.report.figures import drivers
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.studies.analysis import Analysis

SHOWN = 25


class Importance(Analysis):
    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        setup = results.setup
        task = results.setup.task
        ranking = setup.findings.get("importance")
        text = "A random forest was grown on training rows, and each input was shuffled in turn on validation rows."
        if ranking is not None:
            text += f" The study took the leading {len(task.inputs)} (blue): {', '.join(task.inputs)}."
        elif task.inputs:
            roles = setup.split.of(setup.table)
            ranking = rank_inputs(setup.table, task.inputs, task.targets, roles, setup.study.seed)
        else:
            return []
        ranking = ranking.assign(used=ranking["input"].isin(task.inputs))
        caption = "Permutation importance, ± its standard deviation over shuffles. Inputs that move together share theirs."
        return [
            Section(
                "Importance",
                [text],
                [
                    ReportTable(
                        "importance", "The inputs in use.", ranking[ranking["used"]].drop(columns="used")
                    )
                ],
                [Figure.of("importance", caption, drivers.importance, ranking.head(SHOWN))],
            )
        ]
