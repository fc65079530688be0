"""Where the bundled projects and search spaces are, and copies of the package that hold them."""

import shutil
from pathlib import Path

PACKAGE = Path(__file__).parent


def bundled(folder: str) -> Path:
    """A wheel carries the folder inside the package; a checkout has it beside the package."""
    return PACKAGE / folder if (PACKAGE / folder).is_dir() else PACKAGE.parent / folder


def copy_package(parent: Path) -> Path:
    """A copy of fluxml in the folder `parent`, which runs where fluxml is not installed."""
    copy = shutil.copytree(PACKAGE, parent / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("projects", "search_spaces"):
        shutil.copytree(bundled(name), copy / name, dirs_exist_ok=True)
    return copy
