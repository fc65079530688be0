import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def predict(
    model_uri: Annotated[str, typer.Argument(help="Such as models:/NAME@champion, or a result folder.")],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, or a station store.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where the predictions go.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="A key of site, data or prepare, such as site.latitude=52."
        ),
    ] = None,
    since: Annotated[
        str, typer.Option("--from", metavar="DATE", help="A hindcast: forecast from every origin since then.")
    ] = "",
    quantiles: Annotated[str, typer.Option(metavar="0.05,0.5,0.95", help="Add these quantiles.")] = "",
    above: Annotated[
        str,
        typer.Option(
            metavar="NUMBER",
            help="Add the probability of passing this, or a column of the site table; flow=300 for one variable.",
        ),
    ] = "",
    scenarios: Annotated[
        list[str] | None,
        typer.Option(
            "--scenario", metavar="FILE", help="One scenario of the future inputs; repeat for more."
        ),
    ] = None,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Fit the intervals to the errors since training.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also draw the predictions.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where networks run.")] = "",
) -> None:
    """Predict from a file with a saved model."""
    from fluxml.tracking.addresses import model_on_its_way

    with model_on_its_way(model_uri) as folder:
        from fluxml.pipeline.request import Request
        from fluxml.settings import nested, parse_assignments
        from fluxml.studies.predicting import predict_with
        from fluxml.system.process import DEVICE_VARIABLE
        from fluxml.tracking.model_folder import predictor_in

        if device:
            from fluxml.models.devices import resolve_device

            os.environ[DEVICE_VARIABLE] = device
            resolve_device("auto")
        request = Request.parse(since, quantiles, above, adapt)
        keys = parse_assignments(assignments or [])
        predictor = predictor_in(folder(), model_uri).with_keys(nested(keys))
    rows = predict_with(predictor, files, request, scenarios or [], out, report)
    print(f"{len(rows):,} predictions written to {out}")
    for flag, count in rows["flag"][rows["flag"] != "complete"].value_counts().items():
        print(f"{count:,} of them are flagged {flag}.")
