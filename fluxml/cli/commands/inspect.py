import json
from typing import Annotated

import typer

from fluxml.cli.display import print_table

app = typer.Typer()


@app.command()
def inspect(
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what fluxml understands of data files."""
    from fluxml.data.describe import describe
    from fluxml.data.read import read_table

    found = describe(read_table(files))
    if as_json:
        print(json.dumps(found, indent=2, ensure_ascii=False))
        return
    rows = [
        [name, v["column"], v["unit"], f"{v['present']:,}", "" if v["mean"] is None else f"{v['mean']:.5g}"]
        for name, v in found["variables"].items()
    ]
    caption = f"{found['format']}: {found['rows']:,} rows of {found['step_seconds']} s, {found['start']} to {found['end']}"
    print_table(caption, [["variable", "column", "unit", "measured", "mean"], *rows])
    print(*found["notes"], sep="\n")
