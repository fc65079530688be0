from typing import Annotated

import typer

from fluxml.cli.display import print_note

app = typer.Typer()


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Open the runs in MLflow's web interface."""
    from fluxml.tracking.connection import Connection
    from fluxml.tracking.settling import sync
    from fluxml.tracking.store import tracking_uri
    from fluxml.tracking.ui import become_ui, links

    with Connection() as store:
        for note in sync(store).as_notes():
            print_note(note)
    if tracking_uri().startswith("http"):
        print("MLFLOW_TRACKING_URI names a server, which has the interface: open that address.")
        return
    for title, link in links(port).items():
        print(f"{title}: {link}")
    print("Ctrl-C stops the server.", flush=True)
    become_ui(port)
