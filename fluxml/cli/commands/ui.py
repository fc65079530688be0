from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Open the runs in MLflow's web interface."""
    from fluxml.tracking.runs import sync
    from fluxml.tracking.store import tracking_uri
    from fluxml.tracking.ui import become_ui

    sync()
    if tracking_uri().startswith("http"):
        print("MLFLOW_TRACKING_URI names a server, which has the interface: open that address.")
        return
    print(
        f"Open http://127.0.0.1:{port}/#/experiments?workflowType=machine_learning (Ctrl-C stops it)",
        flush=True,
    )
    become_ui(port)
