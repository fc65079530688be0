"""A predictor or a filler as a folder in MLflow's model format.

The fluxml that is installed does the loading. For a machine that has none, the folder holds a wheel,
which its requirements name.
"""

import hashlib
import platform
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import yaml

import fluxml
from fluxml.errors import InputError
from fluxml.pipeline.saving import Saveable
from fluxml.system.folders import files_in
from fluxml.system.resources import copy_package
from fluxml.system.versions import versions

S = TypeVar("S", bound=Saveable)


def write_folder(
    saved: Saveable, folder: Path, loader: str, described: dict[str, Any], plugins: dict[str, str]
) -> None:
    """Save it with what MLflow needs: the `loader` module, the `described` entries of MLmodel, and an environment.

    `plugins` has the versions of the other packages that it needs.
    """
    data = _data_path(type(saved))
    saved.save(folder / data)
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


def read_folder(kind: type[S], folder: Path, uri: str | Path, hint: str) -> S:
    """`uri` is what the user called the folder, and `hint` says where to find a right one."""
    noun = kind.format.noun
    data = _data_path(kind)
    manifest = f"{data}/{kind.format.manifest}"
    if (folder / manifest).is_file():
        return kind.load(folder / data)

    is_local = Path(uri).is_dir()
    flavor = _pyfunc_flavor(folder)
    if flavor.get("data") == data:
        place = folder.resolve() if is_local else "the place where its store keeps its files"
        raise InputError(f"{uri} is a fluxml {noun}, but its file {manifest} is missing from {place}.")
    if str(flavor.get("loader_module")).startswith("fluxml."):
        raise InputError(
            f"{uri} holds a fluxml {Path(flavor.get('data', '')).name}, not a {noun}. 'fluxml predict' takes "
            "predictors, and 'fluxml gapfill --filler' takes fillers."
        )
    if not is_local and not files_in(folder):
        raise InputError(f"The files of {uri} are missing from the place where its store keeps them.")
    place = folder.resolve() if is_local else "it"
    raise InputError(f"{uri} is not a fluxml {noun}: {place} has no {manifest}. {hint}")


def _data_path(kind: type[Saveable]) -> str:
    return f"data/{kind.format.name}"


def _pyfunc_flavor(folder: Path) -> dict[str, Any]:
    """What the folder's MLmodel says of its loader; nothing if there is no such file or it cannot be read."""
    with suppress(OSError, KeyError, TypeError, ValueError, yaml.YAMLError):
        return dict(yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"]["python_function"])
    return {}


def _wheel(folder: Path) -> Path:
    """This very code. Its version ends in a digest, as MLflow reuses an environment whose requirements read the same."""
    from distlib.wheel import Wheel

    folder.mkdir()
    with TemporaryDirectory(dir=folder) as scratch:
        code = copy_package(Path(scratch))
        digest = hashlib.sha256(b"".join((code / name).read_bytes() for name in files_in(code))).hexdigest()
        wheel = Wheel()
        wheel.name = "fluxml"
        wheel.version = f"{fluxml.__version__}+g{digest[:8]}"
        wheel.dirname = str(folder)
        info = Path(scratch, f"fluxml-{wheel.version}.dist-info")
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: fluxml\nVersion: {wheel.version}\n")
        return Path(wheel.build({"purelib": scratch}, {"pyver": ["py3"], "abi": ["none"], "arch": ["any"]}))
