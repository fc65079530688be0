"""Which data was used, and what was dropped and why."""

import numpy as np
import pandas as pd

from fluxml.data.neighbours import NEIGHBOUR_KM
from fluxml.data.splits import Role
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.results import Results
from fluxml.pipeline.target_rows import COMPLETE
from fluxml.report.page import ReportTable, Section


def _periods(setup: PreparedStudy) -> list[dict[str, object]]:
    table = setup.table
    task = setup.task
    roles = setup.split.of(table)
    periods = []
    target_rows = setup.target_rows[setup.target_rows["lead"] == setup.target_rows["lead"].min()]
    for role in (Role.TRAIN, Role.VALIDATION, Role.TEST):
        rows = roles == role
        present = sum(int(np.isfinite(table.values(name)[rows]).sum()) for name in task.targets)
        measured = sum(int(np.isfinite(table.measured(name)[rows]).sum()) for name in task.targets)
        flags = target_rows["flag"][target_rows["role"] == role].value_counts()
        months = (
            {"months": " ".join(table.time[rows].month_name().str[:3].unique())} if setup.split.months else {}
        )
        periods.append(
            {
                "period": role.name.lower(),
                "from": f"{table.time[rows].min():%Y-%m-%d %H:%M}",
                "to": f"{table.time[rows].max():%Y-%m-%d %H:%M}",
                **months,
                "steps": int(rows.sum()),
                "target missing": int(rows.sum()) * len(task.targets) - present,
                "target gap-filled": present - measured,
                **{
                    flag.replace("_", " "): count for flag, count in flags.drop(COMPLETE).sort_index().items()
                },
                "complete": flags[COMPLETE],
            }
        )
    return periods


def _unused(setup: PreparedStudy) -> list[str]:
    """What lies outside the periods, with its dates and the key that would take it in."""
    table = setup.table
    split = setup.split
    if split.months:
        return []
    measured = np.isfinite([table.measured(name) for name in setup.task.targets]).any(axis=0)
    unused = measured & (split.of(table) == Role.UNUSED)
    before = np.zeros(len(table), dtype=bool)
    after = np.zeros(len(table), dtype=bool)
    for name, own in table.frame.groupby("series", observed=True).indices.items():
        start, *_, end = split.own.get(str(name), split).edges
        before[own] = table.time[own] < start
        after[own] = table.time[own] >= end
    causes = [
        (before, "before the training period", "The key split.train_from moves its end."),
        (after, "after the test period", "The key split.test_to moves its end."),
        (
            ~before & ~after,
            "in a neighbour's test period",
            f"Series are neighbours within {NEIGHBOUR_KM} km, or where data.sites does not give their places.",
        ),
    ]
    points = []
    for rows, where, advice in causes:
        if len(times := table.time[unused & rows]):
            points.append(
                f"{len(times):,} measured steps, from {times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}, lie {where} "
                f"and were neither trained on nor scored. {advice}"
            )
    return points


def data_section(results: Results) -> Section:
    setup = results.setup
    table = setup.table
    task = setup.task
    roles = setup.split.of(table)
    folds = {number: pd.DataFrame(_periods(fold.setup)) for number, fold in enumerate(results.folds, 1)}
    periods = pd.concat(folds, names=["fold"]).reset_index(level=0, drop=not results.has_folds)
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
    points = [*table.notes, *_unused(setup)]
    for name in task.targets:
        if not table.variables[name].unit:
            points.append(
                f"The data gives no unit for {name}. --set data.units.{name}=UNIT puts one on all figures and tables."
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
            periods,
        ),
        ReportTable("variables", "The variables in use.", pd.DataFrame(variables)),
    ]
    if setup.split.own:
        dates = [
            (name, *setup.split.own.get(name, setup.split).edges.strftime("%Y-%m-%d"))
            for name in table.series
        ]
        columns = ["series", "training from", "validation from", "test from", "test until"]
        tables.append(
            ReportTable(
                "series_periods",
                "Each series is tested on its own last years.",
                pd.DataFrame(dates, columns=columns),
            )
        )
    return Section("Data", [text], tables, points=points)
