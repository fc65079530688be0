from typing import Annotated, Any

import typer

from fluxml.cli.display import print_frame, print_leaderboard, print_run, print_version, progress_bars
from fluxml.cli.options import Address, Device, Each, GpusPerTrial, Out, Threads, Workers, given

app = typer.Typer()


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


@app.command()
def gapfill(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="One tower's files. Default: a simulated year."),
    ] = None,
    method: Annotated[
        str, _text("auto|mds|ml|pretrained", "Default: auto, the best on artificial gaps.")
    ] = "",
    ustar: Annotated[str, _text("auto|none|NUMBER", "The u* threshold in m/s. Default: auto.")] = "",
    target: Annotated[str, _text("NEE,LE,H,FCH4", "The fluxes to fill. Default: NEE.")] = "",
    despike: Annotated[str, _text("auto|none", "Default: auto, which spares methane.")] = "",
    preset: Annotated[str, _text("reddyproc", "REddyProc's threshold and MDS, with spikes left in.")] = "",
    filler: Annotated[str, _text("URI", "Fill with an earlier run's filler, without fitting.")] = "",
    year_start: Annotated[int | None, _text("MONTH", "The month in which a year starts. Default: 1.")] = None,
    start: Annotated[str, _text("DATE", "The first day or year to fill.")] = "",
    end: Annotated[str, _text("DATE", "The last day or year to fill.")] = "",
    unit: Annotated[str, _text("gC|gCO2", "The unit of the sums of NEE, per m². Default: gC.")] = "",
    latitude: Annotated[float | None, _text("D", "Degrees north.")] = None,
    longitude: Annotated[float | None, _text("D", "Degrees east.")] = None,
    utc_offset: Annotated[
        float | None, _text("H", "The hours by which the file's clock is ahead of UTC.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Set a key, such as data.columns.NEE=FC."),
    ] = None,
    each: Each = False,
    out: Out = "",
    workers: Workers = None,
    address: Address = None,
    gpus_per_trial: GpusPerTrial = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Fill a flux tower's gaps and sum its carbon budget, with uncertainty."""
    from fluxml.settings import nested, parse_assignments
    from fluxml.studies.gapfill.config import Gapfill

    keys = {"method": method, "ustar": ustar, "target": target, "start": start, "end": end, "unit": unit}
    keys |= {"despike": despike, "preset": preset, "filler": filler}
    site = {"site.latitude": latitude, "site.longitude": longitude, "site.utc_offset": utc_offset}
    options = {
        key: value
        for key, value in {**keys, **site, "year_start": year_start}.items()
        if value not in ("", None)
    }
    settings = Gapfill.parse(nested(parse_assignments(given(assignments)) | options))

    from fluxml.execution import open_executor
    from fluxml.report.sections.gapfill import headline
    from fluxml.studies.driver import drive, drive_each
    from fluxml.studies.gapfill.command import GapfillCommand

    command = GapfillCommand(settings, each)
    with open_executor(workers, address, gpus_per_trial, device, threads) as executor:
        if each:
            with progress_bars() as progress:
                board = drive_each(command, given(files), out, executor, progress)
            return print_leaderboard(board)
        with progress_bars() as progress:
            finished = drive(command, given(files), out, executor, progress)
    assert finished.results and finished.folder
    summary = finished.summary
    print_frame("Annual sums, with their 90 % intervals.", headline(finished.results.tower))
    print(*summary["verdict"], *summary["notes"], sep="\n")
    print(f"\nFilled  {finished.folder / 'filled.csv'}")
    print(f"Report  {finished.folder / 'report.html'}")
    if summary.get("model_uri"):
        print_version("Filler  ", summary)
        print("        It fills later data, with --filler.")
    return print_run(finished)
