"""The base of analyses, which a study lists under `analyses`."""

from typing import ClassVar

from fluxml.errors import InputError
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.plugins import Registry
from fluxml.report.page import Section
from fluxml.settings import Settings


class Analysis(Settings):
    """Adds sections to the report once the models are fitted. Its fields are its keys."""

    # True: it gets the rows of all folds, whose headline is `results.chosen_rows()`.
    # False: it gets the last fold, which it can fit again, with the saved model as the winner.
    pools_folds: ClassVar[bool] = False

    def check(self, setup: PreparedStudy) -> None:
        """Raise an InputError, before any training, if the analysis cannot be made."""

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        raise NotImplementedError

    def require_task(self, setup: PreparedStudy, task: str) -> None:
        if setup.task.family != task:
            name = type(self).__module__.rpartition(".")[2]
            raise InputError(
                f"The analysis '{name}' needs the task '{task}'. Add --set analyses.{name}=false."
            )


ANALYSES = Registry("analysis", Analysis, ["fluxml.analyses"], "fluxml.analyses")
