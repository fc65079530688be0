"""Saving a predictor as an MLflow model, and reading one back from any address."""

from importlib import metadata
from pathlib import Path

from fluxml.data.table import Table
from fluxml.pipeline.predictor import Predictor
from fluxml.tracking.addresses import model_at
from fluxml.tracking.model_interface import SIGNATURE, save_example
from fluxml.tracking.pyfunc_folder import read_folder, write_folder


def save_model(predictor: Predictor, folder: Path, data: Table | None = None) -> None:
    """The input example is taken from `data`, which the predictor was trained on."""
    task = predictor.task
    site = predictor.identity and predictor.identity.model_dump(mode="json")
    described = {
        "metadata": {"task": task.kind, "targets": task.targets, "needs": task.needs, "site": site},
        "signature": SIGNATURE,
    }
    if data is not None:
        folder.mkdir(parents=True, exist_ok=True)
        described |= save_example(predictor, data, folder)
    write_folder(predictor, folder, "fluxml.tracking.flavor", described, _plugin_versions(predictor))


def load_predictor(uri: str | Path) -> Predictor:
    with model_at(uri) as folder:
        return predictor_in(folder, uri)


def predictor_in(folder: Path, uri: str | Path) -> Predictor:
    """`uri` is what the user called the folder."""
    return read_folder(Predictor, folder, uri, "Use the model_uri in a run's summary.json.")


def _plugin_versions(predictor: Predictor) -> dict[str, str]:
    """The other packages whose models, steps or task the predictor holds."""
    models = [member.ensemble.first for member in predictor.members]
    parts = [*models, *predictor.steps.values(), predictor.task]
    modules = {type(part).__module__.partition(".")[0] for part in parts} - {"fluxml"}
    owners = metadata.packages_distributions() if modules else {}
    return {name: metadata.version(name) for module in modules for name in owners.get(module, [])}
