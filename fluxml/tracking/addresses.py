"""From a model's address to its folder on this machine."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fluxml.errors import InputError
from fluxml.system.folders import MODEL
from fluxml.system.process import QUIET_MLFLOW
from fluxml.system.result_folder import mend
from fluxml.system.sharing import temporary_environment
from fluxml.tracking.artifacts import fetch
from fluxml.tracking.connection import Connection
from fluxml.tracking.failures import explained
from fluxml.tracking.messages import Patience
from fluxml.tracking.store import connect, require_store

DOWNLOAD = Patience(failing=10, hanging=3600)


@contextmanager
def model_at(uri: str | Path) -> Iterator[Path]:
    """`uri` is a model's folder, the result folder that holds it, or any MLflow address."""
    with model_on_its_way(str(uri)) as arrived:
        yield arrived()


@contextmanager
def model_on_its_way(uri: str) -> Iterator[Callable[[], Path]]:
    """The same, for a caller who has other work to do first. What is given waits for the folder."""
    if Path(uri).name == MODEL:
        mend(Path(uri).parent)
    if Path(uri).is_dir():
        mend(Path(uri))
        yield lambda: _model_in(Path(uri))
        return
    if not uri.startswith(("models:", "runs:")) and "://" not in uri:
        raise InputError(
            f"The model {uri} cannot be fetched: there is no such folder. Use the model_uri in a run's summary.json."
        )
    if uri.startswith(("models:", "runs:")):
        require_store()
    with TemporaryDirectory() as scratch, Connection(DOWNLOAD) as store:
        # A process that has imported mlflow anyway is spared the start of a sender.
        answer = None if "mlflow" in sys.modules else store.ask(fetch, uri, scratch)

        def arrived() -> Path:
            try:
                if answer:
                    return _model_in(answer())
                with temporary_environment(QUIET_MLFLOW):
                    return _model_in(fetch(connect(), uri, scratch))
            except Exception as failure:
                raise InputError(f"The model {uri} cannot be fetched: {explained(failure)}.") from None

        yield arrived


def _model_in(folder: Path) -> Path:
    return folder / MODEL if (folder / MODEL).is_dir() else folder
