"""Reading data, and loading a model to predict with."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fluxml.data.options import DataOptions, Site
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.settings import nested
from fluxml.sources.opening import Source, open_source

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
        self,
        data: Source,
        *,
        sites: str | Path | pd.DataFrame | None = None,
        since: str | int | date | None = None,
        quantiles: Sequence[float] | None = None,
        above: float | str | None = None,
        adapt: bool = False,
        scenarios: Sequence[Source] = (),
        report: str | Path | None = None,
        **keys: Any,
    ) -> pd.DataFrame:
        """The predictions with their 90 % intervals and flags, as `fluxml predict` writes them.

        `sites` is a site table for series that the model has not seen, or with their thresholds. `since` is
        that command's `--from`, and the others are its options of the same names. `keys` are what differs for
        this data, such as `site={"latitude": 52.1}`.
        """
        from fluxml.pipeline.request import Request
        from fluxml.studies.predicting import predict_with

        if not isinstance(scenarios, list | tuple):
            raise InputError("'scenarios' is a list, with a file or a DataFrame for each.")
        request = Request.parse(keys.pop("from", since), quantiles, above, adapt)
        predictor = self.predictor.with_keys(nested(keys | ({} if sites is None else {"data.sites": sites})))
        return predict_with(predictor, data, request, scenarios, None, Path(report) if report else None)

    def __repr__(self) -> str:
        task = self.predictor.task
        return (
            f"<{self.predictor.label}: {task.kind}s {', '.join(task.targets)} from {', '.join(task.needs)}>"
        )


def load_model(uri: str | Path) -> LoadedModel:
    """Load a model by an MLflow address, such as `models:/nee-US-Tw3@champion`, or from a result folder."""
    from fluxml.tracking.model_folder import load_predictor

    return LoadedModel(load_predictor(uri))
