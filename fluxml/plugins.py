"""Finding classes by name: a file's name is the name of the class that it defines."""

import importlib
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoints, entry_points
from typing import Generic, TypeVar

from fluxml.errors import InputError, suggest

T = TypeVar("T")


@dataclass(frozen=True)
class Registry(Generic[T]):
    """The subclasses of `base` in some packages and an entry-point group, imported on demand."""

    what: str
    base: type[T]
    packages: Sequence[str]
    group: str

    def _built_in(self) -> dict[str, str]:
        return {
            module.name: f"{package}.{module.name}"
            for package in self.packages
            for module in pkgutil.iter_modules(importlib.import_module(package).__path__)
            if not module.name.startswith("_")
        }

    def _external(self) -> EntryPoints:
        return entry_points(group=self.group)

    def names(self) -> list[str]:
        return sorted({*self._built_in(), *self._external().names})

    def __getitem__(self, name: str) -> type[T]:
        if path := self._built_in().get(name):
            members = vars(importlib.import_module(path)).values()
            (found,) = (
                member
                for member in members
                if isinstance(member, type) and issubclass(member, self.base) and member.__module__ == path
            )
            return found
        if name in self._external().names:
            return self._external()[name].load()
        raise InputError(f"There is no {self.what} called '{name}'. {suggest(name, self.names())}")
