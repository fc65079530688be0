"""Loading a model together with its card."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from fluxml.errors import InputError
from fluxml.evaluation.card import CARD, ModelCard
from fluxml.evaluation.new_rows import SavedModel
from fluxml.tracking.addresses import model_at
from fluxml.tracking.model_folder import predictor_in
from fluxml.tracking.store import connect, require_store


def load_saved(uri: str) -> SavedModel:
    with model_at(uri) as folder:
        predictor = predictor_in(folder, uri)
        card = ModelCard.read(folder / CARD) if (folder / CARD).is_file() else _card_from_run(folder)
    if card is None:
        raise InputError(f"{uri} keeps no record of the rows that it has seen. Run its study again.")
    return SavedModel.of(predictor, card)


def _card_from_run(folder: Path) -> ModelCard | None:
    """A model that was saved without a card has seen what came before its run's test period."""
    from mlflow import MlflowException
    from mlflow.models import Model

    with suppress(KeyError, MlflowException, InputError):
        require_store()
        params = connect().get_run(Model.load(folder).run_id or "").data.params
        on_all_rows = "resolved.split.months.cycle" in params or params.get("study.registry.refit") == "True"
        end = pd.Timestamp(params["resolved.split.test_until" if on_all_rows else "resolved.split.test_from"])
        return ModelCard(seen_until=end - pd.Timedelta(seconds=1), objective=params["study.objective"])
    return None
