"""What the runner needs from a task: samples for the models, and what each output means."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.splits import Date, Split
from fluxml.data.table import DAY, Table
from fluxml.errors import InputError
from fluxml.pipeline.options import TaskOptions
from fluxml.pipeline.target_rows import (
    COMPLETE,
    FLAGS,
    MISSING_INPUTS,
    OUT_OF_RANGE,
    SHORT_HISTORY,
    SUSPECT_INPUT,
    target_rows_of,
)
from fluxml.settings import Settings

if TYPE_CHECKING:
    from fluxml.models.base import Model

KEYS = ["time", "series", "variable", "lead"]  # the columns that tell target rows apart

Cycle = Literal["day", "year"]


@dataclass(frozen=True)
class Samples:
    """`x` and `y` have one sample on their first axis; `y` is NaN where nothing was measured.

    `target_rows` has a row for each element of `y`, in C order. Its columns are declared in
    `fluxml.pipeline.target_rows`, and those that a task leaves out get their defaults.
    """

    x: Any
    y: np.ndarray
    target_rows: pd.DataFrame

    def __post_init__(self) -> None:
        object.__setattr__(self, "target_rows", target_rows_of(self.target_rows))


class Task(Settings):
    """Everything about turning a table into samples, fixed on training rows and saved with the model."""

    kind: ClassVar[str]  # its name in a study file, under which its models are saved and registered
    family: ClassVar[str]  # `estimate` or `forecast`: whose models take its samples
    defaults: ClassVar[dict[str, Any]] = {}  # for the keys of a study
    interval_bins: ClassVar[int] = 1
    skewed_errors: ClassVar[bool] = False

    targets: list[str]
    inputs: list[str]
    history: int
    cycles: list[Cycle]  # those whose phase the models are told

    # A task that does not look ahead leaves these as they are.
    horizon: int = 0  # how many steps it predicts beyond an origin
    future_inputs: list[str] = []  # the inputs that it needs for those steps too
    places: dict[str, tuple[int, int]] | None = None  # the row and column of stations predicted together
    fitted_until: Date | None = None  # the last time of the training and validation rows

    @classmethod
    def fit(
        cls,
        options: TaskOptions,
        table: Table,
        targets: list[str],
        split: Split,
        models: "Sequence[type[Model]]",
    ) -> "FittedTask":
        """Choose the inputs, the history and the scales for these models, without reading a test row."""
        raise NotImplementedError

    def stored(self) -> dict[str, Any]:
        """The fields that are saved with a model. Those of this base are saved only if the task has set them."""
        return self.model_dump(mode="json", exclude=Task.model_fields.keys() - self.model_fields_set)

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> "Task":
        return cls(**fields)

    @property
    def pools_by_site(self) -> bool:
        """Whether its models know which series a row belongs to, and predict on that series' own scale."""
        return False

    @property
    def needs(self) -> list[str]:
        """The variables that a file must have for a prediction."""
        return self.inputs

    def narrowed(self, used: set[str]) -> Self:
        """The task of a model that reads only the inputs `used`."""
        return self.model_copy(update={"inputs": [name for name in self.inputs if name in used]})

    def stand_ins(self, table: Table) -> list[Self]:
        """The tasks whose predictions are averaged for a table: several, if it has series that are new."""
        return [self]

    def samples(self, table: Table, site: Site) -> Samples:
        raise NotImplementedError

    def roles(self, target_rows: pd.DataFrame, split: Split) -> np.ndarray:
        """The period that each target row belongs to."""
        return split.roles(target_rows["time"], target_rows["series"])

    def decode(self, target_rows: pd.DataFrame, output: np.ndarray) -> np.ndarray:
        """The models' output for `target_rows`, in the user's units."""
        return output.clip(target_rows["lowest"].to_numpy(), target_rows["highest"].to_numpy())

    def wanted(self, table: Table, samples: Samples) -> np.ndarray:
        """The samples that a prediction from this table consists of, in the order of its rows."""
        raise NotImplementedError

    def to_predict(self, table: Table, site: Site, since: pd.Timestamp | None) -> tuple[pd.DataFrame, Any]:
        """The target rows and the inputs of the `wanted` samples, or of those among them from `since` on."""
        samples = self.samples(table, site)
        wanted = self.wanted(table, samples)
        numbers = np.arange(samples.y.size).reshape(len(samples.y), -1)[wanted]
        if since is not None:
            late = (samples.target_rows["time"].iloc[numbers[:, 0]] >= since).to_numpy()
            if not late.any():
                raise InputError(f"{table.name} has no row from {since} on. Choose an earlier date.")
            wanted = wanted[late]
            numbers = numbers[late]
        return samples.target_rows.iloc[numbers.ravel()], samples.x[wanted]


@dataclass(frozen=True)
class FittedTask:
    """`input_sets` has the single key "" for one list of inputs. `findings` is what is worth reporting, by name."""

    task: Task
    input_sets: dict[str, list[str]]
    notes: list[str]
    findings: dict[str, pd.DataFrame] = field(default_factory=dict)


def seen_cycles(table: Table, rows: np.ndarray) -> list[Cycle]:
    """A cycle that these rows have not shown whole could only be extrapolated, so it is left out."""
    times = table.time[rows]
    cycles: list[Cycle] = []
    if table.step_seconds < DAY and np.ptp(times) >= pd.Timedelta(days=1):
        cycles.append("day")
    if times.month.nunique() == 12:
        cycles.append("year")
    return cycles


def flag_codes(
    suspect: np.ndarray, missing: np.ndarray, far_out: np.ndarray, short: np.ndarray
) -> np.ndarray:
    """The position in `FLAGS` of the gravest finding."""
    codes = [FLAGS.index(flag) for flag in (SUSPECT_INPUT, MISSING_INPUTS, OUT_OF_RANGE, SHORT_HISTORY)]
    return np.select([suspect, missing, far_out, short], codes, FLAGS.index(COMPLETE))


def labelled(codes: np.ndarray, labels: Sequence[str]) -> pd.Categorical:
    """A column of target rows, from each one's place among `labels`, or -1."""
    return pd.Categorical.from_codes(codes, dtype=_categories(tuple(labels)), validate=False)


@lru_cache
def _categories(labels: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(labels))


def calendar_waves(time: pd.DatetimeIndex, cycles: list[Cycle]) -> np.ndarray:
    """A sine and a cosine for each cycle."""
    day, hour, minute = (np.asarray(part) for part in (time.day_of_year, time.hour, time.minute))
    phases = {"year": day / 365.25, "day": (hour + minute / 60) / 24}
    waves = [wave(2 * np.pi * phases[cycle]) for cycle in cycles for wave in (np.sin, np.cos)]
    return np.reshape(waves, (len(waves), len(time))).T
