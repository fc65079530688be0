"""A registered model's estimates or forecasts for a station's stored readings."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

import pandas as pd
from sqlalchemy import Engine

from fluxml.data.table import Table
from fluxml.data.units import is_same
from fluxml.errors import InputError
from fluxml.io.read import frame_to_table
from fluxml.io.time.spacing import in_words
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.steps.average import Average
from fluxml.pipeline.target_rows import MISSING_INPUTS, SUSPECT_INPUT
from fluxml.station import limits
from fluxml.store.averages import is_total
from fluxml.store.query import COVERAGE, Period, read_period
from fluxml.store.schema import SECOND
from fluxml.store.source import store_layout
from fluxml.store.stations import Station, channels_of, time_of
from fluxml.tracking.model_folder import load_predictor

MARGIN_STEPS = 16  # read round a range beyond the model's history, for steps that fill gaps


@dataclass(frozen=True)
class LiveModel:
    uri: str
    predictor: Predictor
    busy: threading.Lock = field(default_factory=threading.Lock)  # models are not written for threads

    @classmethod
    def load(cls, uri: str) -> Self:
        predictor = load_predictor(uri)
        if not predictor.layout.step.endswith("s") or predictor.task.future_inputs:
            raise InputError(
                f"{uri} cannot be drawn beside live readings. Give a model without future inputs that "
                "was trained on steps shorter than a month, such as the co2 study's."
            )
        return cls(uri, predictor)

    @property
    def description(self) -> str:
        predictor = self.predictor
        simulated = " Its training data was simulated." if predictor.layout.simulated else ""
        return (
            f"The {predictor.task.family} is by {self.uri}: {predictor.label} from {', '.join(predictor.task.needs)}, "
            f"trained on {predictor.layout.name}, for means over {in_words(f'{self.step}s')}.{simulated}"
        )

    @property
    def step(self) -> int:
        """The seconds between estimates: those between the rows that the model reads, unless it averages them."""
        averaged = [step.step for step in self.predictor.steps.values() if isinstance(step, Average)]
        return max(map(_seconds, [self.predictor.layout.step, *averaged]))

    def estimate(
        self, engine: Engine, station: Station, period: Period
    ) -> list[tuple[str, str | None, pd.DataFrame]]:
        """Each target, the station's variable that measures it, and its estimates where all inputs are there."""
        task = self.predictor.task
        step = self.step * SECOND
        first, last = replace(period, step=self.step).whole_steps(station)
        since = max(first - (task.history + MARGIN_STEPS) * step, station.ticks(limits.EARLIEST))
        until = min(last + MARGIN_STEPS * step, station.ticks(datetime.max))
        if since >= until:
            return []
        wider = Period(time_of(since), time_of(until), _seconds(self.predictor.layout.step))
        with engine.connect() as connection:
            means = read_period(connection, station, wider, limits.QUERY_VALUES)
        if means.empty:
            return []
        if (means.index[-1] - means.index[0]).total_seconds() > limits.MODEL_STEPS * wider.step:
            raise InputError(f"The range has more than {limits.MODEL_STEPS:,} of its steps. Shorten it.")
        table = frame_to_table(means.reset_index(), store_layout(self.predictor.layout), station.name)
        with self.busy:
            rows = self.predictor.predict_table(table)
        ticks = rows["time"].dt.as_unit("us").astype("int64")
        rows = rows[~rows["flag"].isin([MISSING_INPUTS, SUSPECT_INPUT]) & (ticks >= first) & (ticks < last)]
        each = {name: rows[rows["variable"] == name] for name in task.targets}
        if period.step > self.step:
            each = {name: _averaged(own, name, self.step, period.step) for name, own in each.items()}
        return [(name, _measured_by(table, name), own) for name, own in each.items()]

    def forecast(
        self, engine: Engine, station: Station, visible: Sequence[Station], end: datetime | None
    ) -> list[tuple[str, str | None, pd.DataFrame]]:
        """The same for the steps after the station's last reading, or after `end` if that is earlier.

        A model of a river network also reads those of its other gauges that are `visible`.
        """
        layout = store_layout(self.predictor.layout)
        task = self.predictor.task
        step = self.step * SECOND
        gauges = task.places or [station.name]
        if station.name not in gauges:
            raise InputError(f"Its stations are {', '.join(gauges)}.")
        with engine.connect() as connection:
            newest = max(
                (station.ticks(each.time) for each in channels_of(connection, station)), default=None
            )
            if newest is None:
                return []
            until = min((newest // step + 1) * step, Period(None, end, self.step).whole_steps(station)[1])
            since = max(until - (task.history + MARGIN_STEPS) * step, station.ticks(limits.EARLIEST))
            if since >= until:
                return []
            period = Period(time_of(since), time_of(until), _seconds(layout.step))
            stations = [each for each in visible if each.name in gauges]
            means = {
                each.name: read_period(connection, each, period, limits.QUERY_VALUES) for each in stations
            }
        if means[station.name].empty:
            return []
        table = frame_to_table(pd.concat(means, names=["station"]).reset_index(), layout, station.name)
        with self.busy:
            rows = self.predictor.predict_table(table)
        rows = rows[rows["series"] == station.name]
        return [(name, _measured_by(table, name), rows[rows["variable"] == name]) for name in task.targets]


def _averaged(rows: pd.DataFrame, variable: str, own_step: int, step: int) -> pd.DataFrame:
    """Estimates over a longer step, as its readings are averaged.

    The bounds are means too, which is right if the errors within a step go together, and otherwise too wide.
    """
    groups = rows[["predicted", "lower", "upper"]].groupby(rows["time"].dt.floor(f"{step}s"))
    means = groups.mean()[groups.size() >= COVERAGE * step / own_step]
    return (means * (step / own_step if is_total(variable) else 1)).reset_index()


def _seconds(step: str) -> int:
    return int(pd.Timedelta(step).total_seconds())


def _measured_by(table: Table, target: str) -> str | None:
    """None too if the station sends the target in another unit than the model's."""
    variable = table.variables.get(target)
    return variable.column if variable and is_same(variable.source_unit, variable.unit) else None
