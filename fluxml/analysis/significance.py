"""Whether one model's errors differ from another's by more than the noise."""

import numpy as np
import pandas as pd
from scipy import stats

from fluxml.analysis.blocks import memory, time_blocks
from fluxml.data.table import are_annual

MOST_BLOCKS = 26
FEWEST_BLOCKS = 4
MEMORIES_A_BLOCK = 8
FEWEST_MEMORIES = 12
FEWEST_TIMES = 50  # fewer cannot show their own memory
DRAWS = 2000
ALPHA = 0.05
RATIO_SHARE = 0.1  # of ALPHA, spent on the test of ratios
UNTESTED = "too few rows to tell"


def compare_losses(
    losses: pd.DataFrame,
    time: np.ndarray,
    reference: str,
    root: bool,
    seed: int,
    mean_squares: pd.Series | None = None,
) -> pd.DataFrame:
    """Test each column's mean loss (its root, if `root`) against the reference column's.

    Whole blocks of time are resampled, and the standard error goes into a t test. That test is blind to
    a model that fails utterly in a few blocks, as the failure itself swells the error. So the ratio of
    the mean squared errors is also put to an F test, with one degree of freedom a block. They are the
    mean losses, unless `mean_squares` are given. The p-values are corrected for their number (Holm).
    """
    by_time = losses.groupby(time)
    totals = by_time.sum()
    sizes = by_time.size()
    power = 0.5 if root else 1
    means = totals.sum() / sizes.sum()
    squares = (means if mean_squares is None else mean_squares) + 1e-150
    table = pd.DataFrame({"loss": means**power, "difference": means**power - means[reference] ** power})
    table[["lower", "upper", "p"]] = np.nan
    for label in losses.columns.drop(reference):
        pair = totals[[label, reference]]
        gap = table.loc[label, "difference"]
        blocks, shared = _blocks(pair, sizes)
        if blocks >= FEWEST_BLOCKS:
            error = _standard_error(pair, sizes, blocks, power, seed) * np.sqrt(1 + shared)
            margin = stats.t.ppf(1 - ALPHA / 2, blocks - 1) * error
            p = 2 * stats.t.sf(abs(gap) / (error + 1e-300), blocks - 1)
            table.loc[label, ["lower", "upper", "p"]] = gap - margin, gap + margin, p
        ratio = (squares[label] / squares[reference]) ** np.sign(gap)
        if (p := 2 * stats.f.sf(ratio, blocks, blocks) / RATIO_SHARE) < ALPHA:
            table.loc[label, "p"] = np.fmin(table.loc[label, "p"], p)
    table["p"] = holm(table["p"].drop(reference))
    direction = np.where(table["difference"] > 0, "worse", "better")
    table["outcome"] = np.select(
        [table["p"].isna(), table["p"] < ALPHA], [UNTESTED, direction], "within noise"
    )
    table.loc[reference, "outcome"] = "chosen"
    return table


def holm(p: pd.Series) -> pd.Series:
    """The p-values corrected for their number, those that could not be computed included."""
    ordered = p.dropna().sort_values()
    return (ordered * (len(p) - np.arange(len(ordered)))).cummax().clip(upper=1).reindex(p.index)


def _blocks(pair: pd.DataFrame, sizes: pd.Series) -> tuple[int, float]:
    """Into how many blocks two models' total losses by time can be cut, and the variance that blocks share."""
    times = len(pair)
    if times < FEWEST_TIMES:
        return min(times, MOST_BLOCKS) if are_annual(pair.index) else 1, 0
    differences = (pair.iloc[:, 0] - pair.iloc[:, 1]) / sizes
    reach = max(memory(differences.to_numpy()), memory(differences.rank().to_numpy())) - 1
    fewest = FEWEST_BLOCKS if times >= FEWEST_MEMORIES * (1 + reach) else 1
    blocks = int(np.clip(times / (1 + MEMORIES_A_BLOCK * reach), fewest, MOST_BLOCKS))
    return blocks, 2 * reach * blocks / times


def _standard_error(pair: pd.DataFrame, sizes: pd.Series, blocks: int, power: float, seed: int) -> float:
    block = time_blocks(pair.index.to_numpy(), blocks)
    totals = pair.groupby(block).sum().to_numpy()
    counts = np.bincount(block, sizes)
    draws = np.random.default_rng(seed).multinomial(blocks, np.full(blocks, 1 / blocks), DRAWS)
    means = (draws @ totals / (draws @ counts)[:, None]) ** power
    return float((means[:, 0] - means[:, 1]).std() * np.sqrt(blocks / (blocks - 1)))
