"""Searches for the vector with the lowest error. They know nothing of models."""

from collections.abc import Mapping
from typing import Any

from fluxml.evolution.ga import Genetic
from fluxml.evolution.mea import MindEvolution
from fluxml.evolution.random_search import RandomSearch
from fluxml.evolution.search import Optimiser

OPTIMISERS: dict[str, type[Optimiser]] = {"ga": Genetic, "mea": MindEvolution, "random": RandomSearch}


def optimiser(name: str, settings: Mapping[str, Any] | None = None) -> Optimiser:
    """The optimiser as `search_spaces/` configures it, changed by those `settings` that it has."""
    kind = OPTIMISERS[name]
    settings = settings or {}
    given = {key: settings[key] for key in kind.model_fields if settings.get(key) is not None}
    return kind.parse(kind.defaults(given) | given, name)
