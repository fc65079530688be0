"""A registered model's estimates for a station's stored readings."""

import threading
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

import pandas as pd
from sqlalchemy import Engine

from fluxml.data.read import frame_to_table
from fluxml.data.store.query import Period, read_period
from fluxml.data.store.schema import SECOND
from fluxml.data.store.stations import Station, time_of
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.task import MISSING_INPUTS
from fluxml.station import limits
from fluxml.tracking.registry import load_predictor

MARGIN_STEPS = 16  # read round a range beyond the model's history, for steps that fill gaps


@dataclass(frozen=True)
class LiveModel:
    uri: str
    predictor: Predictor
    busy: threading.Lock = field(default_factory=threading.Lock)  # models are not written for threads

    @classmethod
    def load(cls, uri: str) -> Self:
        predictor = load_predictor(uri)
        if predictor.task.kind != "estimate" or not predictor.layout.step.endswith("s"):
            raise InputError(
                f"{uri} cannot be drawn beside live readings. Give a model of the task 'estimate' that "
                "was trained on steps shorter than a month, such as the co2 study's."
            )
        return cls(uri, predictor)

    @property
    def description(self) -> str:
        predictor = self.predictor
        return (
            f"The estimate is by {self.uri}: {predictor.label} from {', '.join(predictor.task.inputs)}, "
            f"trained on {predictor.layout.name}, for means over {self.step / 60:g} minutes."
        )

    @property
    def step(self) -> int:
        return int(pd.Timedelta(self.predictor.layout.step).total_seconds())

    def estimate(
        self, engine: Engine, station: Station, start: datetime | None, end: datetime | None
    ) -> list[tuple[str, str | None, pd.DataFrame]]:
        """Each target, the station's variable that measures it, and its estimates where all inputs are there."""
        layout, task = self.predictor.layout, self.predictor.task
        first, last = Period(start, end, self.step).ticks(station)
        margin = MARGIN_STEPS * self.step * SECOND
        since = max(first - margin - task.history * self.step * SECOND, station.ticks(limits.EARLIEST))
        until = min(last + margin, station.ticks(datetime.max))
        if since >= until:
            return []
        with engine.connect() as connection:
            wider = Period(time_of(since), time_of(until), self.step)
            means = read_period(connection, station, wider, limits.QUERY_VALUES)
        if means.empty:
            return []
        if (means.index[-1] - means.index[0]).total_seconds() > limits.MODEL_STEPS * self.step:
            raise InputError(f"The range has more than {limits.MODEL_STEPS:,} of its steps. Shorten it.")
        raw = means.reset_index().assign(**dict.fromkeys(layout.options.series or [], station.name))
        table = frame_to_table(raw, layout, station.name)
        with self.busy:
            rows = self.predictor.predict_table(table)
        ticks = rows["time"].dt.as_unit("us").astype("int64")
        rows = rows[(rows["flag"] != MISSING_INPUTS) & (ticks >= first) & (ticks < last)]
        return [(name, _measured_by(table, name), rows[rows["variable"] == name]) for name in task.targets]


def _measured_by(table: Table, target: str) -> str | None:
    """None too if the station sends the target in another unit than the model's."""
    variable = table.variables.get(target)
    return variable.column if variable and variable.source_unit in ("", variable.unit) else None
