"""Reading data, and loading a model to predict with."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fluxml.data.options import DataOptions, Site
from fluxml.data.table import Table
from fluxml.settings import nested
from fluxml.studies.sources import Source, open_source

if TYPE_CHECKING:
    from fluxml.pipeline.predictor import Predictor


def read(data: Source, *, utc_offset: float | None = None, **options: Any) -> Table:
    """Read a file, several, a station store or a DataFrame, into fluxml's names and units.

    `options` are the keys under `data` in a study, such as `columns={"TA": "T_2m"}` or `sites="sites.csv"`.
    Times that state their zone are moved to `utc_offset`. The table's `to_frame()` is a DataFrame, and its
    `notes` say what was assumed or left out.
    """
    return open_source(
        data, DataOptions.parse(options, "data"), Site.parse({"utc_offset": utc_offset}, "site")
    )


@dataclass(frozen=True, repr=False)
class LoadedModel:
    """A fitted model with all its preprocessing."""

    predictor: "Predictor"

    def predict(
        self, data: Source, *, sites: str | Path | pd.DataFrame | None = None, **keys: Any
    ) -> pd.DataFrame:
        """The predictions with their 90 % intervals and flags, as `fluxml predict` writes them.

        `sites` is a site table for series that the model has not seen. `keys` are what differs for this
        data, such as `site={"latitude": 52.1}`.
        """
        predictor = self.predictor.with_keys(nested(keys | ({} if sites is None else {"data.sites": sites})))
        return predictor.predict_table(open_source(data, predictor.layout))

    def __repr__(self) -> str:
        task = self.predictor.task
        return (
            f"<{self.predictor.label}: {task.kind}s {', '.join(task.targets)} from {', '.join(task.needs)}>"
        )


def load_model(uri: str | Path) -> LoadedModel:
    """Load a model by an MLflow address, such as `models:/nee-US-Tw3@champion`, or from a result folder."""
    from fluxml.tracking.model_folder import load_predictor

    return LoadedModel(load_predictor(uri))
