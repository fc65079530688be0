"""Loading a model together with its card."""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fluxml.errors import InputError
from fluxml.evaluation.card import CARD, ModelCard
from fluxml.evaluation.new_rows import SavedModel
from fluxml.folders import MODEL
from fluxml.tracking.model_folder import load_predictor
from fluxml.tracking.store import connect


def load_saved(uri: str) -> SavedModel:
    """From a model's folder, the result folder that holds it, or any MLflow address."""
    predictor = load_predictor(uri)
    if Path(uri).is_dir():
        card = next(filter(None, map(_card_in, [Path(uri), Path(uri, MODEL)])), None)
    else:
        import mlflow

        with TemporaryDirectory() as scratch:
            card = _card_in(Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch)))
            card = card or _card_from_run(mlflow.models.Model.load(scratch).run_id)
    if card is None:
        raise InputError(f"{uri} keeps no record of the rows that it has seen. Run its study again.")
    return SavedModel.of(predictor, card)


def _card_in(folder: Path) -> ModelCard | None:
    return ModelCard.read(json.loads((folder / CARD).read_bytes())) if (folder / CARD).is_file() else None


def _card_from_run(run_id: str | None) -> ModelCard | None:
    """A model that was saved without a card has seen what came before its run's test period."""
    from mlflow import MlflowException

    with suppress(KeyError, MlflowException):
        params = connect().get_run(run_id or "").data.params
        on_all_rows = "resolved.split.months.cycle" in params or params.get("study.registry.refit") == "True"
        end = pd.Timestamp(params["resolved.split.test_until" if on_all_rows else "resolved.split.test_from"])
        return ModelCard(seen_until=end - pd.Timedelta(seconds=1), objective=params["study.objective"])
    return None
