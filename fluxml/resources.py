"""Where the bundled projects and search spaces are."""

from pathlib import Path


def bundled(folder: str) -> Path:
    """A wheel carries the folder inside the package; a checkout has it beside the package."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
