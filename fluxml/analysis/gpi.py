"""The global performance indicator, which folds several scores into one ranking."""

import pandas as pd

HIGHER_IS_BETTER = {"r2", "nse", "pearson_r", "pearson_r2", "kge"}


def gpi(scores: pd.DataFrame) -> pd.Series:
    """For models × scores: each score is scaled to 0..1 across the models and taken from its median.

    Higher is better. A score that is the same for all models, or undefined, adds nothing.
    """
    scaled = (scores - scores.min()) / (scores.max() - scores.min())
    signs = [-1 if name in HIGHER_IS_BETTER else 1 for name in scores]
    return ((scaled.median() - scaled) * signs).sum(axis=1)
