"""Seeded, simulated examples. Each module's `simulate()` gives a frame with a file's columns."""

import importlib
import pkgutil
from dataclasses import replace

from fluxml.data.options import DataOptions
from fluxml.data.read import frame_to_table
from fluxml.data.table import Table
from fluxml.errors import InputError, suggest


def example_table(name: str, options: DataOptions) -> Table:
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    if name not in names:
        raise InputError(f"There is no simulated example called '{name}'. {suggest(name, names)}")
    raw = importlib.import_module(f"{__name__}.{name}").simulate()
    return replace(frame_to_table(raw, options, f"simulated-{name}"), simulated=True)
