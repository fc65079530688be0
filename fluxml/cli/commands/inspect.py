import json
from typing import Annotated, Any

import typer

from fluxml.cli.display import print_table
from fluxml.cli.options import Assignments

app = typer.Typer()
_SHOWN_SERIES = 8


@app.command()
def inspect(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders or globs.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    assignments: Assignments = None,
) -> None:
    """Show what fluxml understands of data files."""
    from fluxml.io.describe import describe
    from fluxml.settings import parse_assignments
    from fluxml.sources.opening import preview

    found = describe(preview(files, parse_assignments(assignments or [])))
    if as_json:
        print(json.dumps(found, indent=2))
        return
    series = found["series"]
    variables = found["variables"]
    more = f" and {len(series) - _SHOWN_SERIES} more" if len(series) > _SHOWN_SERIES else ""
    caption = [
        f"Format  {found['format']}",
        f"Period  {found['start']} to {found['end']}".replace("T", " "),
        f"Step    {found['step']}, {found['rows']:,} rows",
        f"Series  {', '.join(series[:_SHOWN_SERIES])}{more}",
    ]
    rows = [_row(name, v, found["step_seconds"]) for name, v in variables.items() if not v["auxiliary"]]
    print_table(
        "\n".join(caption), [["variable", "column", "unit", "measured", "longest gap", "mean"], *rows]
    )
    if auxiliary := [name for name, variable in variables.items() if variable["auxiliary"]]:
        print(f"Flags, filled copies and diagnostics, used only if named: {', '.join(auxiliary)}.")
    for note in found["notes"]:
        print(f"- {note}")


def _row(name: str, variable: dict[str, Any], step_seconds: int) -> list[str]:
    from fluxml.data.units import is_same

    unit = variable["unit"]
    source = variable["source_unit"]
    return [
        name,
        variable["column"],
        unit if not source or is_same(source, unit) else f"{unit}, from {source}",
        f"{100 * variable['share']:.1f} %",
        _duration(variable["longest_gap_steps"] * step_seconds),
        "" if variable["mean"] is None else f"{variable['mean']:.5g}",
    ]


def _duration(seconds: int) -> str:
    for size, unit in [(365 * 86400, "y"), (86400, "d"), (3600, "h"), (60, "min"), (1, "s")]:
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return "none"
