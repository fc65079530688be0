from typing import Annotated

import typer

from fluxml.cli.display import print_frame

app, models = typer.Typer(), typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(models, name="models", help="List the registered models, and decide which is the champion.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="A registered model, such as nee-US-Tw3.")]


@models.command("list")
def list_versions(name: Name = "") -> None:
    """Show each version with its aliases and test scores."""
    from fluxml.tracking.models import listing, open_registry

    with open_registry() as client:
        table = listing(client, name)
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
    from fluxml.tracking.champions import CHAMPION, Registered
    from fluxml.tracking.models import open_registry

    with open_registry() as client:
        model = Registered.find(client, name)
        found = model.compare(model.challenger(), lambda layout: open_source(files, layout))
    columns = {
        "alias": ["champion", "challenger"],
        "version": [model.aliases[CHAMPION], model.challenger()],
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
    from fluxml.tracking.champions import Registered
    from fluxml.tracking.models import open_registry

    with open_registry() as client:
        print(Registered.find(client, name).promote(force))


@models.command()
def rollback(name: Name) -> None:
    """Make the previous champion the champion again."""
    from fluxml.tracking.champions import Registered
    from fluxml.tracking.models import open_registry

    with open_registry() as client:
        print(Registered.find(client, name).rollback())
