"""A model from another package, whose trials a test can hold, break and watch."""

import os
import time
from pathlib import Path
from typing import Literal

import numpy as np

from fluxml.models.base import Model


class Puppet(Model):
    """Least squares plus `offset`, so the best offset is zero.

    A fit signs in under `stage`. After N fits, a file `hold-N` there makes them wait until it goes.
    """

    stochastic = False

    offset: float = 1.0
    fault: Literal["none", "memory", "nan", "death"] = "none"
    stage: str = ""
    device: str = "auto"

    def learn(self, train, validation, monitor):
        if self.stage:
            stage = Path(self.stage)
            earlier = len(list(stage.glob("fit-*")))
            (stage / f"fit-{time.time_ns()}-{os.getpid()}").write_text(str(self.offset))
            while any(earlier >= int(hold.name[5:]) for hold in stage.glob("hold-*")):
                time.sleep(0.05)
        if self.fault == "death":
            os._exit(1)
        if self.fault == "memory":
            np.empty(2**60, dtype=np.uint8)
        for step in range(1, 11 if monitor else 1):
            monitor(step / 10, self.offset**2 + 1 / step)
        self.coef_ = np.linalg.lstsq(*train)[0]

    def infer(self, x):
        return x @ self.coef_ + (np.nan if self.fault == "nan" else self.offset)
