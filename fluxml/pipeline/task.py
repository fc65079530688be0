"""What the runner needs from a task: samples for the models, and what each output means."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.settings import Settings

KEYS = ["time", "series", "variable", "lead"]
COMPLETE, MISSING_INPUTS, SHORT_HISTORY = "complete", "missing_inputs", "short_history"


@dataclass(frozen=True)
class Samples:
    """`x` and `y` have one sample on their first axis; `y` is NaN where nothing was measured.

    `cells` has a row for each element of `y`, in C order, with the `KEYS` and:

    observed  the measured value in the user's unit
    flag      whether the inputs are complete
    stratum   the group within which intervals are calibrated
    scale     the expected size of the error, relative to its stratum
    unit      what an error is divided by before errors of different variables are pooled
    part      a part of the data that is also scored by itself, such as the night, or ""
    """

    x: Any
    y: np.ndarray
    cells: pd.DataFrame


class Task(Settings):
    """Everything about turning a table into samples, fixed on training rows and saved with the model."""

    kind: ClassVar[str]
    interval_bins: ClassVar[int] = 1

    targets: list[str]
    inputs: list[str]
    history: int
    units: dict[str, float]

    @property
    def needs(self) -> list[str]:
        """The variables that a file must have for a prediction."""
        return self.inputs

    def narrowed(self, used: set[str]) -> Self:
        """The task of a model that reads only the inputs `used`."""
        return self.model_copy(update={"inputs": [name for name in self.inputs if name in used]})

    def samples(self, table: Table, site: Site) -> Samples:
        raise NotImplementedError

    def decode(self, cells: pd.DataFrame, output: np.ndarray) -> np.ndarray:
        """The models' output for `cells`, in the user's units."""
        return output

    def wanted(self, table: Table, samples: Samples) -> np.ndarray:
        """The samples that a prediction from this table consists of, in the order of its rows."""
        raise NotImplementedError
