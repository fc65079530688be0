"""How a network's hidden size was chosen."""

import math

import numpy as np
import pandas as pd

from fluxml.evaluation.reruns import leading
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures.searches import error_by_size
from fluxml.report.page import Figure, Section
from fluxml.studies.analysis import Analysis

CURVE = "error_by_hidden_size"


class HiddenSize(Analysis):
    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        fits = leading(results, 1, lambda fit: bool(fit.curves) and CURVE in fit.curves[0])
        if not fits:
            return []
        values = fits[0].curves[0][CURVE]
        inputs = fits[0].ensemble.first.n_features_in_
        errors = pd.Series(values, np.arange(1, len(values) + 1))
        root = math.sqrt(inputs + 1)
        text = (
            f"For n = {inputs} inputs, three rules of thumb give log₂ n = {math.log2(inputs):.1f} nodes, "
            f"√(n + 1) + 0 to 10 = {root:.1f} to {root + 10:.1f}, and fewer than n − 1 = {inputs - 1}. "
            f"Sizes 1 to {len(errors)} were tried, and {errors.idxmin()} had the lowest error on validation rows."
        )
        label = f"Validation RMSE of {results.setup.table.label(results.setup.task.targets[0])}"
        caption = (
            f"Each size of {fits[0].candidate.label} after a short training on a sample of the training rows."
        )
        return [
            Section(
                "Hidden size",
                [text],
                figures=[Figure.of("hidden_size", caption, error_by_size, errors, label)],
            )
        ]
