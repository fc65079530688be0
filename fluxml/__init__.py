"""Fairly compared, tracked and servable models of environmental station data."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fluxml.api.commands import fill_gaps, run, sweep
    from fluxml.api.loading import load_model, read
    from fluxml.errors import InputError

__version__ = "0.3.0"
__all__ = ["InputError", "fill_gaps", "load_model", "read", "run", "sweep"]

_HOMES = {"InputError": "errors", "read": "api.loading", "load_model": "api.loading"}


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, as the libraries behind them take seconds."""
    if name not in __all__:
        raise AttributeError(f"module 'fluxml' has no attribute '{name}'")
    return getattr(importlib.import_module(f"fluxml.{_HOMES.get(name, 'api.commands')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
