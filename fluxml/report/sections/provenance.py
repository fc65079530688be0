"""Which data was used, and what was dropped and why."""

import numpy as np
import pandas as pd

from fluxml.data.splits import Role
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.pipeline.task import COMPLETE
from fluxml.report.page import ReportTable, Section


def data_section(setup: PreparedStudy) -> Section:
    table, task = setup.table, setup.task
    roles, periods = setup.split.roles(table.time), []
    target_rows = setup.target_rows[setup.target_rows["lead"] == setup.target_rows["lead"].min()]
    for role in (Role.TRAIN, Role.VALIDATION, Role.TEST):
        rows = roles == role
        present = sum(int(np.isfinite(table.values(name)[rows]).sum()) for name in task.targets)
        measured = sum(int(np.isfinite(table.measured(name)[rows]).sum()) for name in task.targets)
        flags = target_rows["flag"][target_rows["role"] == role].value_counts()
        periods.append(
            {
                "period": role.name.lower(),
                "from": f"{table.time[rows].min():%Y-%m-%d %H:%M}",
                "to": f"{table.time[rows].max():%Y-%m-%d %H:%M}",
                "steps": int(rows.sum()),
                "target missing": int(rows.sum()) * len(task.targets) - present,
                "target gap-filled": present - measured,
                **{
                    flag.replace("_", " "): count for flag, count in flags.drop(COMPLETE).sort_index().items()
                },
                "complete": flags[COMPLETE],
            }
        )
    variables = [
        {
            "variable": name,
            "use": "target" if name in task.targets else "input",
            "column": table.variables[name].column,
            "unit": table.variables[name].unit,
            "measured %": 100 * np.isfinite(table.measured(name)[roles != Role.UNUSED]).mean(),
        }
        for name in dict.fromkeys([*task.targets, *task.inputs])
    ]
    points = list(table.notes)
    if outside := int((roles == Role.UNUSED).sum()):
        points.append(
            f"{outside:,} steps lie outside the three periods and were neither trained on nor scored."
        )
    text = (
        f"{table.name}: {table.format} format, {len(table.series)} series, digest {setup.digest}. Choices were made on "
        f"validation rows; the models were then refitted on training and validation rows. They look back at most "
        f"{task.history} steps."
    )
    tables = [
        ReportTable(
            "periods",
            "The steps of each period, and why some were not used or were scored apart.",
            pd.DataFrame(periods),
        ),
        ReportTable("variables", "The variables in use.", pd.DataFrame(variables)),
    ]
    return Section("Data", [text], tables, points=points)
