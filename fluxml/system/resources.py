"""Where the bundled projects and search spaces are, and copies of the package that hold them."""

import shutil
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# What fluxml reads there. Users may keep data, runs or secrets beside it, which must not travel.
CONTENTS = {"projects": "*/study.yaml", "search_spaces": "**/*.yaml"}


def bundled(folder: str) -> Path:
    """A wheel carries the folder inside the package; a checkout has it beside the package."""
    return PACKAGE / folder if (PACKAGE / folder).is_dir() else PACKAGE.parent / folder


def copy_package(parent: Path) -> Path:
    """A copy of fluxml in the folder `parent`, which runs where fluxml is not installed."""
    left_out = shutil.ignore_patterns("__pycache__", ".*", *CONTENTS)
    copy = shutil.copytree(PACKAGE, parent / PACKAGE.name, ignore=left_out)
    for name, pattern in CONTENTS.items():
        for file in filter(Path.is_file, bundled(name).glob(pattern)):
            place = copy / name / file.relative_to(bundled(name))
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place)
    return copy
