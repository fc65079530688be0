"""How a pooled model does at sites that it has never seen."""

from pydantic import Field

from fluxml.errors import InputError
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.reruns import at_new_sites, leading
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.page import Section
from fluxml.report.sections.sites import new_sites_section
from fluxml.studies.analysis import Analysis


class NewSites(Analysis):
    groups: int = Field(4, ge=2)  # of series, each of which is left out once

    def check(self, setup: PreparedStudy) -> None:
        self.require_task(setup, "estimate")
        if len(setup.source.series) < 3:
            raise InputError(
                "The analysis 'new_sites' needs three series. Add --set analyses.new_sites=false."
            )

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        label = leading(results, 1, lambda fit: not fit.weights)[0].candidate.label
        return [
            new_sites_section(results, label, at_new_sites(results, label, self.groups, executor, progress))
        ]
