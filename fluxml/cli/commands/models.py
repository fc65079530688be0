from typing import Annotated

import typer

from fluxml.cli.display import print_frame, print_note

app = typer.Typer()
models = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(models, name="models", help="List the registered models, and decide which is the champion.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="A registered model, such as nee-US-Tw3.")]


@models.command("list")
def list_versions(name: Name = "") -> None:
    """Show each version with its aliases and test scores."""
    from fluxml.tracking.models import listing, open_registry

    with open_registry(print_note) as store:
        table = listing(store, name)
    if table.empty:
        print("No model is registered.")
    else:
        print_frame("The test scores are each version's own: 'compare' puts two on the same rows.", table)


@models.command()
def compare(
    name: Name,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, or a station store.")],
) -> None:
    """Score the champion and the challenger on rows that neither has seen."""
    import pandas as pd

    from fluxml.sources.opening import open_source
    from fluxml.tracking.champions import challenger_of, find, own_turn
    from fluxml.tracking.gate import compare_versions
    from fluxml.tracking.models import open_registry

    with open_registry(print_note) as store, own_turn(store):
        model = find(store, name)
        challenger = challenger_of(model)
        found = compare_versions(store, model, challenger, lambda layout: open_source(files, layout))
    columns = {
        "alias": ["champion", "challenger"],
        "version": [model.champion, challenger],
        found.objective: found.losses,
        "coverage": found.coverages,
    }
    print_frame(name, pd.DataFrame(columns))
    print(found)


@models.command()
def promote(
    name: Name,
    force: Annotated[
        bool, typer.Option("--force", help="Also if it is worse, or was never compared.")
    ] = False,
) -> None:
    """Make the challenger the champion, unless its last comparison found it worse."""
    from fluxml.tracking import champions
    from fluxml.tracking.models import open_registry

    with open_registry(print_note) as store:
        print(champions.promote(store, name, force))


@models.command()
def rollback(name: Name) -> None:
    """Make the previous champion the champion again."""
    from fluxml.tracking import champions
    from fluxml.tracking.models import open_registry

    with open_registry(print_note) as store:
        print(champions.rollback(store, name))
