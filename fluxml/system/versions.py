"""The versions of the libraries that results depend on."""

from functools import cache
from importlib import metadata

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
