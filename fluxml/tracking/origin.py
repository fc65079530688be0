"""Who started a run, and from what code, in MLflow's own tags."""

import getpass
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import fluxml

USER = "mlflow.user"
SOURCE = "mlflow.source.name"
COMMIT = "mlflow.source.git.commit"
INHERITED = (USER, SOURCE, COMMIT, "mlflow.source.type", "fluxml.version")


def origin_tags() -> dict[str, str]:
    """The commit is that of a script's repository, or else of the working folder's."""
    script = Path(sys.argv[0] if sys.argv else "")
    is_command = "fluxml" in (script.stem, script.parent.name) and script.stem in ("fluxml", "__main__")
    is_script = not is_command and script.is_file()
    tags = {
        SOURCE: "fluxml" if is_command else str(script) if is_script else "<console>",
        "mlflow.source.type": "LOCAL",
        "fluxml.version": fluxml.__version__,
    }
    with suppress(KeyError, OSError):
        tags[USER] = os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-C", str(script.parent) if is_script else ".", "rev-parse", "--verify", "HEAD"]
        tags[COMMIT] = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=5
        ).stdout.strip()
    return tags
