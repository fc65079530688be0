"""The versions of the libraries and of the code that results depend on."""

import hashlib
import json
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

from fluxml.system.resources import PACKAGE

# What a saved model imports.
REQUIREMENTS = [
    *("mlflow", "numpy", "pandas", "pyarrow", "scipy", "scikit-learn", "lightgbm", "torch", "deap"),
    *("pydantic", "pyyaml", "safetensors", "charset-normalizer", "python-calamine", "threadpoolctl"),
    *("matplotlib", "jinja2", "loky"),
]


@cache
def versions() -> dict[str, str]:
    """The versions in use, without a build's local label such as +cpu."""
    return {name: metadata.version(name).split("+")[0] for name in REQUIREMENTS}


def code_digest(*classes: type) -> str:
    """Changes with fluxml, with its libraries, and with the files of other packages that define these classes."""
    modules = {base.__module__ for each in classes for base in each.__mro__}
    files = [getattr(sys.modules.get(module), "__file__", None) for module in sorted(modules)]
    digest = hashlib.sha256(_own_digest())
    for file in filter(None, files):
        if Path(file).is_file():
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()


@cache
def _own_digest() -> bytes:
    digest = hashlib.sha256(json.dumps(versions()).encode())
    for file in sorted(PACKAGE.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.digest()
