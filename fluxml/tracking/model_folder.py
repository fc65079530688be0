"""A predictor as a folder in MLflow's model format, and reading one back from any address.

The fluxml that is installed does the loading. For a machine that has none, the folder holds a wheel,
which its requirements name.
"""

import hashlib
import platform
import uuid
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

import fluxml
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.pipeline.predictor import MANIFEST, Predictor
from fluxml.system.folders import files_in
from fluxml.system.resources import copy_package
from fluxml.system.versions import versions
from fluxml.tracking.addresses import model_at
from fluxml.tracking.model_interface import SIGNATURE, save_example

DATA = "data/predictor"


def save_model(predictor: Predictor, folder: Path, data: Table | None = None) -> None:
    """The input example is taken from `data`, which the predictor was trained on."""
    predictor.save(folder / DATA)
    task, site = predictor.task, predictor.identity and predictor.identity.model_dump(mode="json")
    described = {
        "metadata": {"task": task.kind, "targets": task.targets, "needs": task.needs, "site": site},
        "signature": SIGNATURE,
        **({} if data is None else save_example(predictor, data, folder)),
    }
    write_pyfunc(folder, "fluxml.tracking.flavor", DATA, described, _plugin_versions(predictor))


def write_pyfunc(
    folder: Path, loader: str, data: str, described: dict[str, Any], plugins: dict[str, str]
) -> None:
    """What MLflow needs around the saved `data`: its loader, the entries of MLmodel, and an environment."""
    pinned = [f"{name}=={version}" for name, version in (versions() | plugins).items()]
    requirements = [*pinned, f"wheels/{_wheel(folder / 'wheels').name}"]
    (folder / "requirements.txt").write_text("\n".join(requirements))
    python = platform.python_version()
    flavor = {
        "loader_module": loader,
        "data": data,
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": python,
    }
    files = {
        "MLmodel": {
            "flavors": {"python_function": flavor},
            **described,
            "mlflow_version": metadata.version("mlflow"),
            "model_uuid": uuid.uuid4().hex,
            "utc_time_created": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}",
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        },
    }
    for name, content in files.items():
        (folder / name).write_text(yaml.safe_dump(content))


def load_predictor(uri: str | Path) -> Predictor:
    with model_at(uri) as folder:
        return predictor_in(folder, uri)


def predictor_in(folder: Path, uri: str | Path) -> Predictor:
    """`uri` is what the user called the folder."""
    if not (folder / DATA / MANIFEST).is_file():
        raise InputError(f"{uri} is not a fluxml model. Use the model_uri in a run's summary.json.")
    return Predictor.load(folder / DATA)


def _plugin_versions(predictor: Predictor) -> dict[str, str]:
    """The other packages whose models, steps or task the predictor holds."""
    parts = [
        *(member.repeats[0][0] for _, member in predictor.members),
        *predictor.steps.values(),
        predictor.task,
    ]
    modules = {type(part).__module__.partition(".")[0] for part in parts} - {"fluxml"}
    owners = metadata.packages_distributions() if modules else {}
    return {name: metadata.version(name) for module in modules for name in owners.get(module, [])}


def _wheel(folder: Path) -> Path:
    """This very code. Its version ends in a digest, as MLflow reuses an environment whose requirements read the same."""
    from distlib.wheel import Wheel

    folder.mkdir()
    with TemporaryDirectory(dir=folder) as scratch:
        code = copy_package(Path(scratch))
        digest = hashlib.sha256(b"".join((code / name).read_bytes() for name in files_in(code))).hexdigest()
        wheel = Wheel()
        wheel.name, wheel.version, wheel.dirname = (
            "fluxml",
            f"{fluxml.__version__}+g{digest[:8]}",
            str(folder),
        )
        (info := Path(scratch, f"fluxml-{wheel.version}.dist-info")).mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: fluxml\nVersion: {wheel.version}\n")
        return Path(wheel.build({"purelib": scratch}, {"pyver": ["py3"], "abi": ["none"], "arch": ["any"]}))
