"""Models, found by task and name. A module of `estimate`, `forecast` or `common` is one model."""

from fluxml.models.base import Model
from fluxml.plugins import Registry


def registry(task: str) -> Registry[Model]:
    """Other packages add models through the entry-point groups `fluxml.models.<task>`."""
    packages = [f"fluxml.models.{task}", "fluxml.models.common"]
    return Registry(f"{task} model", Model, packages, f"fluxml.models.{task}")
