"""Whether one model's errors differ from another's by more than the noise."""

import numpy as np
import pandas as pd
from scipy import stats

from fluxml.analysis.blocks import time_blocks

BLOCKS = 26  # two weeks each in a test year: longer than most runs of correlated errors
MIN_BLOCKS = 4
DRAWS = 2000
ALPHA = 0.05


def compare_losses(
    losses: pd.DataFrame, time: np.ndarray, reference: str, root: bool, seed: int
) -> pd.DataFrame:
    """Block-bootstrap each column's mean loss (its root, if `root`) against the reference column's.

    Whole blocks of time are resampled, the same for every model. With so few blocks the bootstrap's
    standard error goes into a t test; p-values are then corrected for their number by Holm's method.
    """
    grouped = losses.groupby(time_blocks(time, BLOCKS))
    totals, sizes = grouped.sum().to_numpy(), grouped.size().to_numpy()
    blocks = len(sizes)
    draws = np.random.default_rng(seed).multinomial(blocks, np.full(blocks, 1 / blocks), DRAWS)
    weights = np.vstack([np.ones(blocks), draws])
    means = (weights @ totals / (weights @ sizes)[:, None]) ** (0.5 if root else 1)
    gaps = means - means[:, [losses.columns.get_loc(reference)]]
    table = pd.DataFrame({"loss": means[0], "difference": gaps[0]}, index=losses.columns)
    table[["lower", "upper", "p"]] = np.nan
    if blocks >= MIN_BLOCKS:
        error = gaps[1:].std(axis=0) * np.sqrt(blocks / (blocks - 1))
        margin = stats.t.ppf(1 - ALPHA / 2, blocks - 1) * error
        table["lower"], table["upper"] = gaps[0] - margin, gaps[0] + margin
        p = pd.Series(2 * stats.t.sf(np.abs(gaps[0]) / (error + 1e-300), blocks - 1), index=losses.columns)
        ordered = p.drop(reference).sort_values()
        table["p"] = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    table["outcome"] = np.where(table["p"] < ALPHA, np.where(gaps[0] > 0, "worse", "better"), "within noise")
    table.loc[table["p"].isna(), "outcome"] = "too few rows to tell"
    table.loc[reference, "outcome"] = "chosen"
    return table
