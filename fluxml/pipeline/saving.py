"""The one way to keep what was fitted: a folder with a JSON manifest, and arrays and tables in files beside it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from fluxml.errors import InputError, check_format

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """`noun` is what messages call the saved thing. `migrations[n]` turns a manifest of version n into n + 1."""

    noun: str
    name: str
    version: int
    migrations: Mapping[int, Callable[[Manifest], Manifest]] = field(default_factory=dict)

    @property
    def manifest(self) -> str:
        return f"{self.name}.json"


class Saveable:
    """A subclass names its `format`, and says how it is taken apart and put together again."""

    format: ClassVar[Format]

    def write_parts(self, folder: Path) -> Manifest:
        """Write the files that stand beside the manifest, and return the manifest's entries."""
        raise NotImplementedError

    @classmethod
    def read_parts(cls, manifest: Manifest, folder: Path) -> Self:
        """The reverse, from a manifest of the newest version. Each file is opened through `required`."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        """The manifest is written last, so a folder that has one was written whole."""
        folder.mkdir(parents=True, exist_ok=True)
        manifest = {"format_version": self.format.version, **self.write_parts(folder)}
        text = json.dumps(manifest, indent=1, default=lambda array: array.tolist())
        (folder / self.format.manifest).write_text(text, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = cls.required(folder / cls.format.manifest)
        try:
            manifest = json.loads(path.read_bytes())
            stored_version = int(manifest["format_version"])
        except (KeyError, TypeError, ValueError):
            raise InputError(f"The {cls.format.noun}'s file {path} is damaged. {_REMEDY}") from None
        check_format(f"The {cls.format.noun}", stored_version, cls.format.version)
        for version in range(max(stored_version, 1), cls.format.version):
            manifest = cls.format.migrations[version](manifest)
        return cls.read_parts(manifest, folder)

    @classmethod
    def required(cls, path: Path) -> Path:
        """The path of a file that the saved folder must hold."""
        if not path.is_file():
            raise InputError(
                f"The {cls.format.noun}'s file {path.name} is missing from {path.parent}. {_REMEDY}"
            )
        return path


_REMEDY = "Restore the folder from a copy, or fit it again."
