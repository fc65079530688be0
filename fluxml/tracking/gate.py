"""The gate in front of the alias `champion`. Whatever keeps it from comparing, its answer is no."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.comparison import Comparison, Contender, compare
from fluxml.io.schema import InputSchema
from fluxml.tracking.artifacts import fetch
from fluxml.tracking.champions import FILLERS_ARE_NOT_COMPARED, crown, find, record_comparison
from fluxml.tracking.connection import Connection
from fluxml.tracking.failures import Rejected, StoreAway
from fluxml.tracking.parked import unparked
from fluxml.tracking.registry import Registered
from fluxml.tracking.saved_models import held_out_in, saved_in

Reader = Callable[[InputSchema], Table]


def gate(store: Connection, model: Registered, number: int, folder: Path, table: str, wanted: bool) -> str:
    """Compare the new version in `folder` with the champion, and crown it if that is `wanted` and it is not worse.

    A name's first version is its champion. `table` is the file of the study's parked data. Returns what was found,
    in words. If the store fails, nothing has been decided, and the gate can be called again.
    """
    if model.champion == number:
        return ""
    if model.champion is None and number == min(model.versions):
        crown(store, model, number)
        return ""
    by_force = f"It was not made the champion; 'fluxml models promote {model.name} --force' does that."
    if model.versions[number].is_a_filler:
        return f"{FILLERS_ARE_NOT_COMPARED} {by_force}"
    if not (wanted or table):
        return ""
    try:
        comparison = compare_versions(store, model, number, lambda layout: _parked_table(table), folder)
        is_allowed = not comparison.is_worse
        finding = str(comparison)
    except StoreAway:
        raise
    except Exception as failure:
        reason = failure if isinstance(failure, InputError) else f"{type(failure).__name__}: {failure}"
        is_allowed = False
        finding = f"It could not be compared with the champion. {reason}"
    if not wanted:
        return finding
    if not is_allowed:
        return f"{finding} {by_force}"
    present = find(store, model.name)
    if present.champion != model.champion:  # a command on another machine has moved it in the meantime
        return gate(store, present, number, folder, table, wanted)
    crown(store, present, number)
    return finding


def compare_versions(
    store: Connection, model: Registered, number: int, read: Reader, folder: Path | None = None
) -> Comparison:
    """Compare a version, whose `folder` may be at hand, with the champion, and keep the result with the version."""
    if model.champion is None:
        raise InputError(f"{model.name} has no champion.")
    if model.versions[number].is_a_filler:
        raise InputError(FILLERS_ARE_NOT_COMPARED)
    challenger = _contender(store, model.name, number, read, folder)
    comparison = compare(_contender(store, model.name, model.champion, read), challenger)
    record_comparison(store, model, number, str(comparison), comparison.is_worse)
    return comparison


def _contender(
    store: Connection, name: str, number: int, read: Reader, folder: Path | None = None
) -> Contender:
    uri = f"models:/{name}/{number}"
    with TemporaryDirectory() as scratch:
        try:
            folder = folder or store.call(fetch, uri, scratch)
        except Rejected as failure:
            raise InputError(f"{uri} cannot be fetched: {failure}.") from None
        saved = saved_in(folder, uri, store)
        held_out = held_out_in(folder, saved.predictor.label, store)
    return Contender(saved, held_out, read(saved.predictor.layout))


def _parked_table(file: str) -> Table:
    if not (file and Path(file).exists()):
        raise InputError("There was no room to keep the study's rows.")
    return unparked(Path(file).read_bytes())
