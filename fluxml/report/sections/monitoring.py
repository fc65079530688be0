"""The report of `fluxml monitor`."""

from typing import Any

from fluxml.analysis.drift import RUN, is_coarse
from fluxml.analysis.scores import LABELS
from fluxml.evaluation.new_rows import Watch
from fluxml.report.figures import monitoring as draw
from fluxml.report.page import Figure, ReportTable, Section, show

NAMED = 5  # findings in the verdict


def monitoring_verdict(watch: Watch) -> list[str]:
    time = watch.rows["time"]
    findings = watch.findings
    sentences = [
        f"{'Drift was found' if watch.drifted else 'No drift was found'} in {len(time):,} new values "
        f"from {time.min():%Y-%m-%d} to {time.max():%Y-%m-%d}.",
        *(_finding(watch, row) for row in findings.head(NAMED).to_dict("records")),
        *([f"The report lists {len(findings) - NAMED} more."] if len(findings) > NAMED else []),
    ]
    for row in watch.scores(["variable"]).to_dict("records"):
        sentences.append(
            f"Over all of them, {watch.table.label(row['variable'])} has an RMSE of {show(row['rmse'])} against "
            f"{show(row['test_rmse'])} in the test, and the 90 % intervals cover {100 * row['coverage']:.0f} % "
            f"against {100 * row['test_coverage']:.0f} %."
        )
    if watch.errors["period"].nunique() < RUN:
        sentences.append("The new rows cover so short a time that only a gross change would be found.")
    if untested := sorted(set(watch.errors["series"][watch.errors["scale"].isna()])):
        sentences.append(f"Not judged, as the model was not tested there: {', '.join(untested[:10])}.")
    return sentences


def _finding(watch: Watch, row: dict[Any, Any]) -> str:
    form = "%Y" if is_coarse(watch.table.step_seconds) else "%Y-%m"
    place = f" at {row['series']}" if watch.errors["series"].nunique() > 1 else ""
    source = "in the test" if row["measure"] in LABELS else "in these months of the training years"
    return (
        f"From {row['from']:{form}} to {row['to']:{form}}, the {LABELS.get(row['measure'], row['measure'])} of "
        f"{row['variable']}{place} was {show(row['value'])}, against {show(row['expected'])} {source}."
    )


def monitoring_sections(watch: Watch) -> list[Section]:
    scores = watch.scores(["variable", "period"])
    findings = watch.findings
    dates = {name: findings[name].astype(str).str[:7] for name in ("from", "to")}
    figures = [
        Figure.of(
            f"errors_{number}",
            "Each period's scores, beside the test's at the same time of year. Drift is shaded.",
            draw.errors,
            own,
            findings[findings["variable"] == name],
            watch.table.label(str(name)),
        )
        for number, (name, own) in enumerate(scores.groupby("variable"), 1)
    ]
    tables = [
        ReportTable("findings", "What has drifted.", findings.assign(**dates), watch.drifted, folded=False),
        ReportTable("scores", "The new rows beside the test.", watch.scores(["series", "variable"])),
        ReportTable("periods", "", watch.scores(["series", "variable", "period"]), shown=False),
    ]
    curves = {
        f"{score}_by_period.{name}": own[score].tolist()
        for name, own in scores.groupby("variable")
        for score in ("rmse", "bias", "coverage")
    }
    errors = Section("Errors", tables=tables, figures=figures, curves=curves)
    if watch.inputs.empty:
        reason = "Inputs are judged by whole months, of daily or finer data, at a time of year that the model has seen."
        return [errors, Section("Inputs", [f"They were not judged. {reason}"])]
    caption = (
        f"Each month against the same month of the training years. {RUN} months in a row beyond the band are drift. "
        "Of several series, the furthest is drawn."
    )
    shown = [Figure.of("inputs", caption, draw.inputs, watch.inputs)]
    return [errors, Section("Inputs", tables=[ReportTable("inputs", "", watch.inputs, False)], figures=shown)]
