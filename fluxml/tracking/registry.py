"""Logging, registering and fetching predictors."""

import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.exceptions import MlflowException

from fluxml.errors import InputError
from fluxml.pipeline.predictor import MANIFEST, Predictor
from fluxml.resources import copy_package
from fluxml.tracking import flavor
from fluxml.tracking.runs import Run
from fluxml.tracking.store import SQLITE, connect, tracking_uri

# What a logged model imports. fluxml's own code travels inside the model.
REQUIREMENTS = [
    *("mlflow", "numpy", "pandas", "pyarrow", "scipy", "scikit-learn", "lightgbm", "torch", "deap"),
    *("pydantic", "pyyaml", "safetensors", "charset-normalizer", "python-calamine"),
]
DATA_FOLDER = "predictor"


@dataclass(frozen=True)
class Registered:
    name: str
    version: str
    aliases: list[str]

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}"


def versions() -> dict[str, str]:
    """The versions in use, without a build's local label such as +cpu."""
    return {name: metadata.version(name).split("+")[0] for name in REQUIREMENTS}


def register(run: Run, predictor: Predictor, name: str, champion: bool) -> Registered:
    """Log a new version as the challenger. It is also the champion if asked, or if there is none."""
    name = re.sub(r"[^\w-]+", "_", name)[:200]
    client = run.client
    logged = client.create_logged_model(run.experiment_id, name, run.id)
    with TemporaryDirectory() as scratch:
        data, folder = Path(scratch) / DATA_FOLDER, Path(scratch) / "model"
        predictor.save(data)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=flavor.__name__,
            data_path=str(data),
            code_paths=[str(copy_package(Path(scratch)))],
            pip_requirements=[f"{k}=={v}" for k, v in (versions() | _plugin_versions(predictor)).items()],
            mlflow_model=mlflow.models.Model(run_id=run.id, model_id=logged.model_id),
            metadata={"targets": predictor.task.targets, "needs": predictor.task.needs},
        )
        client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.id, [mlflow.entities.LoggedModelOutput(logged.model_id, 0)])
    try:
        client.create_registered_model(name)
    except MlflowException as failure:
        if failure.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    version = client.create_model_version(name, logged.model_uri, run.id, model_id=logged.model_id).version
    crowned = champion or "champion" not in client.get_registered_model(name).aliases
    aliases = ["challenger", "champion"] if crowned else ["challenger"]
    for alias in aliases:
        client.set_registered_model_alias(name, alias, version)
    return Registered(name, str(version), aliases)


def _plugin_versions(predictor: Predictor) -> dict[str, str]:
    """The other packages whose models or steps the predictor holds."""
    parts = [*(member.repeats[0][0] for _, member in predictor.members), *predictor.steps.values()]
    modules = {type(part).__module__.partition(".")[0] for part in parts} - {"fluxml"}
    owners = metadata.packages_distributions() if modules else {}
    return {name: metadata.version(name) for module in modules for name in owners.get(module, [])}


def load_predictor(uri: str) -> Predictor:
    """Fetch a model by any MLflow address or local path. It runs on this installation's code."""
    store = tracking_uri()
    if uri.startswith(("models:", "runs:")):
        if store.startswith(SQLITE) and not Path(store.removeprefix(SQLITE)).exists():
            raise InputError(
                f"There is no tracking store at {store}. Run this in the folder where the model was "
                "trained, or set MLFLOW_TRACKING_URI."
            )
        connect()
    with TemporaryDirectory() as scratch:
        try:
            folder = Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch)) / "data" / DATA_FOLDER
        except (MlflowException, OSError) as failure:
            raise InputError(
                f"The model {uri} cannot be fetched: {str(failure).rstrip('.')}. "
                "Use the model_uri in a run's summary.json."
            ) from None
        if not (folder / MANIFEST).exists():
            raise InputError(f"{uri} is not a fluxml model. Use the model_uri in a run's summary.json.")
        return Predictor.load(folder)
