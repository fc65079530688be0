"""What `run` and `sweep` share: a study's files, its samples, and the name under which its model is registered."""

from typing import Any, ClassVar

from fluxml.data.table import Table
from fluxml.evaluation.candidates import model_kinds
from fluxml.evaluation.preparation import Plan
from fluxml.evaluation.study import Study
from fluxml.studies.command import Command, Prepared, Reading, Results
from fluxml.system.versions import code_digest
from fluxml.tracking.handover import Purpose, Registration


class StudyCommand(Command[Table, Prepared, Results]):
    outputs: ClassVar[list[str]] = [
        "report.html",
        "predictions.csv",
        "scores.csv",
        "settings.yaml",
        "model/MLmodel",
    ]
    incidental: ClassVar[set[str]] = {"analyses", "registry", "presets"}

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.study = study
        self.name = study.name
        self.loss = f"test {study.objective.upper()}"

    @property
    def reading(self) -> Reading:
        return Reading(self.study.data, self.study.site, self.study.example)

    def plan(self, prepared: Prepared) -> Plan:
        raise NotImplementedError

    def fingerprint(self, prepared: Prepared) -> Any:
        """The very samples, and the code of any plug-in."""
        plan = self.plan(prepared)
        setups = [*plan.folds, *filter(None, [plan.final])]
        last = setups[-1]
        classes = [*model_kinds(last.study).values(), *map(type, last.steps.values()), type(last.task)]
        return [setup.problem for setup in setups], code_digest(*classes)

    def compared_on(self, prepared: Prepared) -> Table:
        return self.plan(prepared).folds[-1].source

    def registration(self, prepared: Prepared, series: str = "") -> Registration:
        """Where another site has the usual name, the folder of the data is put into it."""
        study = self.study
        if study.registry.name:
            return self._chosen_name(series)
        setup = self.plan(prepared).folds[-1]
        table = setup.table
        start = [
            study.name,
            *(name for name in setup.task.targets if name.casefold() != study.name.casefold()),
        ]
        end = [table.name]
        if study.site.latitude is not None and study.site.longitude is not None:
            end.append(f"{study.site.latitude:.3f}N{study.site.longitude:.3f}E")
        names = ["-".join([*start, *end])]
        if table.files and not table.name.startswith(table.files[0].parent.name):
            names.append("-".join([*start, table.files[0].parent.name, *end]))
        return Registration(names, champion=study.registry.champion)

    def claim(self, prepared: Prepared | None, series: str = "") -> tuple[Registration, Purpose] | None:
        if not self.study.registry.name:
            return None
        targets = self.study.target if prepared is None else self.plan(prepared).folds[-1].task.targets
        return self._chosen_name(series), Purpose(self.study.task_kind.kind, list(targets))

    def _chosen_name(self, series: str) -> Registration:
        name = f"{self.study.registry.name}-{series}" if series else str(self.study.registry.name)
        return Registration([name], shared=True, champion=self.study.registry.champion, series=series)
