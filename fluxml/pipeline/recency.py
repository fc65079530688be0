"""How recent a row is. With this as an input, a model can follow a lasting change that no other input shows."""

from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd

from fluxml.settings import Settings

# A finer clock would let a model carry the chance errors of its last few days into the future.
QUARTER = pd.Timedelta(days=365.25 / 4)


class Recency(Settings):
    """`first` and `last` are the times of the rows that are learned. Beyond them, the nearest quarter goes on."""

    first: datetime
    last: datetime

    @classmethod
    def of(cls, learned: pd.DatetimeIndex) -> Self:
        return cls(first=learned.min(), last=learned.max())

    def column(self, time: pd.DatetimeIndex) -> np.ndarray:
        """The whole quarters from each time to the last learned row."""
        quarters = np.asarray((self.last - time) // QUARTER)
        return quarters.clip(0, (self.last - self.first) // QUARTER)[:, None]
