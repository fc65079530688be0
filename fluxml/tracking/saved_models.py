"""Loading a model together with what it keeps of its study. Where an older model keeps too little, its run is asked."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

from fluxml.errors import InputError
from fluxml.evaluation.card import CARD, ModelCard
from fluxml.evaluation.held_out import HELD_OUT, plain_rows, read_held_out
from fluxml.evaluation.new_rows import SavedModel
from fluxml.io.export import read_written
from fluxml.tracking import registry
from fluxml.tracking.addresses import model_at
from fluxml.tracking.artifacts import fetch
from fluxml.tracking.connection import Connection
from fluxml.tracking.failures import Rejected
from fluxml.tracking.model_folder import predictor_in
from fluxml.tracking.store import is_absent


def load_saved(uri: str) -> SavedModel:
    with model_at(uri) as folder, Connection() as store:
        return saved_in(folder, uri, store)


def saved_in(folder: Path, uri: str, store: Connection) -> SavedModel:
    """`uri` is what the user called the folder."""
    predictor = predictor_in(folder, uri)
    card = ModelCard.read(folder / CARD) if (folder / CARD).is_file() else _card_from_run(folder, store)
    if card is None:
        raise InputError(f"{uri} keeps no record of the rows that it has seen. Run its study again.")
    return SavedModel.of(predictor, card)


def held_out_in(folder: Path, label: str, store: Connection) -> pd.DataFrame | None:
    """The test predictions of the model `label`. Up to version 0.3.0, they were only in its run's predictions.csv."""
    if (folder / HELD_OUT).is_file():
        return read_held_out(folder / HELD_OUT)
    if not (run_id := _run_id(folder)):
        return None
    with TemporaryDirectory() as scratch:
        try:
            file = store.call(fetch, f"runs:/{run_id}", scratch, "predictions.csv")
        except Rejected:
            return None
        rows = read_written(file)
    is_scored = ~rows["flag"].isin(["missing_inputs", "short_history"])
    return plain_rows(rows[is_scored & (rows["model"] == label)])


def _card_from_run(folder: Path, store: Connection) -> ModelCard | None:
    """A model that was saved without a card has seen what came before its run's test period."""
    if is_absent() or not (run_id := _run_id(folder)):
        return None
    try:
        params = store.call(registry.run_params, run_id)
        on_all_rows = "resolved.split.months.cycle" in params or params.get("study.registry.refit") == "True"
        end = pd.Timestamp(params["resolved.split.test_until" if on_all_rows else "resolved.split.test_from"])
        return ModelCard(seen_until=end - pd.Timedelta(seconds=1), objective=params["study.objective"])
    except (KeyError, Rejected):
        return None


def _run_id(folder: Path) -> str | None:
    mlmodel = folder / "MLmodel"
    return yaml.safe_load(mlmodel.read_bytes()).get("run_id") if mlmodel.is_file() else None
