"""From a model's address to its folder on this machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fluxml.errors import InputError
from fluxml.system.folders import MODEL
from fluxml.tracking.runs import outcome_of, start_sender
from fluxml.tracking.store import connect, require_store

FETCHED = "fetched"  # where the sender leaves the model in its folder


@contextmanager
def model_at(uri: str | Path) -> Iterator[Path]:
    """`uri` is a model's folder, the result folder that holds it, or any MLflow address."""
    if Path(uri).is_dir():
        yield _model_in(Path(uri))
        return
    with TemporaryDirectory() as scratch:
        yield _model_in(download(str(uri), scratch))


@contextmanager
def model_on_its_way(uri: str) -> Iterator[Callable[[], Path]]:
    """The same, by a process of its own, which imports mlflow while this one imports all else."""
    if Path(uri).is_dir():
        yield lambda: _model_in(Path(uri))
        return
    with TemporaryDirectory() as scratch, start_sender("fetch", scratch) as sender:
        assert sender.stdin
        sender.stdin.write(f"{uri}\n")  # it may hold a password, which an argument would show to all users
        sender.stdin.flush()

        def arrived() -> Path:
            if reason := outcome_of(sender):
                raise InputError(reason)
            return _model_in(Path(scratch, FETCHED))

        try:
            yield arrived
        finally:
            sender.kill()


def download(uri: str, folder: str) -> Path:
    import mlflow

    if uri.startswith(("models:", "runs:")):
        require_store()
        connect()
    try:
        return Path(mlflow.artifacts.download_artifacts(uri, dst_path=folder))
    except (mlflow.MlflowException, OSError) as failure:
        raise InputError(
            f"The model {uri} cannot be fetched: {str(failure).rstrip('.')}. "
            "Use the model_uri in a run's summary.json."
        ) from None


def _model_in(folder: Path) -> Path:
    return folder / MODEL if (folder / MODEL).is_dir() else folder
