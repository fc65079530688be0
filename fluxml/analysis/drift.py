"""Whether errors or inputs have moved away from a reference, period by period.

A *period* is a month, or a year for data of monthly or longer steps. Its *season* is the month of the year, or 0.
"""

import numpy as np
import pandas as pd

from fluxml.data.table import DAY

RUN = 3  # periods that are judged together
ERROR_RATIO = 1.6  # of the RMSE to the reference's
BIAS_SHIFT = 0.8  # in the reference's RMSE
LEAST_COVERAGE = 0.65  # as a share of the reference's
FEWEST_VALUES = 20
ANOMALY = 3.0  # standard deviations between years, in each period of a run
# Spreads between years, in standard deviations within a month.
LEAST_SPREAD = 0.1
ASSUMED_SPREAD = 0.5
LEAST_SHARE = 0.5  # of a month's steps, for its statistics to count

ERROR_KEYS = ["series", "variable"]
INPUT_KEYS = ["series", "input", "statistic"]
TERMS = ["square", "bias", "coverage"]


def is_coarse(step_seconds: float) -> bool:
    return step_seconds >= 28 * DAY


def _periods(time: pd.Series, step_seconds: float) -> dict[str, pd.Series | int]:
    coarse = is_coarse(step_seconds)
    return {
        "period": time.dt.to_period("Y" if coarse else "M").dt.start_time,
        "season": 0 if coarse else time.dt.month,
    }


def error_sums(rows: pd.DataFrame, step_seconds: float, by: str) -> pd.DataFrame:
    """`n` and the means of the `TERMS`, `by` period or season. Series of coarse steps have too few values to stand alone."""
    error = rows["predicted"] - rows["observed"]
    terms = pd.DataFrame(
        {
            "series": "all" if is_coarse(step_seconds) else rows["series"].astype(str),
            "variable": rows["variable"].astype(str),
            **_periods(rows["time"], step_seconds),
            "square": error**2,
            "bias": error,
            "coverage": rows["observed"].between(rows["lower"], rows["upper"]),
        }
    )
    groups = terms.groupby(list(dict.fromkeys([*ERROR_KEYS, by, "season"])))
    return groups[TERMS].mean().assign(n=groups.size()).reset_index()


def errors_beside(new: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Each period's scores beside those of the reference's same season, or else of all its seasons.

    `scale` is the mean of the two squared errors: in a season of small errors, a small change is no drift.
    """
    weighted = reference[TERMS].mul(reference["n"], axis=0).join(reference[[*ERROR_KEYS, "n"]])
    totals = weighted.groupby(ERROR_KEYS).sum()
    whole = new[ERROR_KEYS].join(totals[TERMS].div(totals["n"], axis=0), on=ERROR_KEYS)[TERMS]
    seasons = reference[reference["n"] >= FEWEST_VALUES].set_index([*ERROR_KEYS, "season"])[TERMS]
    same = new[[*ERROR_KEYS, "season"]].join(seasons, on=[*ERROR_KEYS, "season"])[TERMS].fillna(whole)
    scale = np.maximum(same["square"], (same["square"] + whole["square"]) / 2)
    return new.join(same.add_prefix("test_")).assign(scale=scale)


def error_findings(errors: pd.DataFrame) -> pd.DataFrame:
    """The worst run of each series, variable and score that passes its limit. A shorter record must pass it by more."""
    found = []
    for (series, variable), own in errors.dropna(subset="scale").groupby(ERROR_KEYS):
        length = min(RUN, len(own))
        names = [*TERMS, *(f"test_{name}" for name in TERMS), "scale"]
        counts = own["n"].rolling(length).sum()
        runs = own[names].mul(own["n"], axis=0).rolling(length).sum().div(counts, axis=0)
        runs = runs[counts >= FEWEST_VALUES].assign(
            rmse=runs["square"] ** 0.5, test_rmse=runs["test_square"] ** 0.5
        )
        scale = runs["scale"] ** 0.5 + 1e-12
        has_shrunk = runs["bias"].abs() < runs["test_bias"].abs()  # as after a retraining, which is no drift
        excesses = {
            "rmse": (runs["rmse"] / scale - 1) / (ERROR_RATIO - 1),
            "bias": (runs["bias"] - runs["test_bias"]).abs().mask(has_shrunk, 0) / scale / BIAS_SHIFT,
            "coverage": (1 - runs["coverage"] / runs["test_coverage"].clip(lower=1e-9))
            / (1 - LEAST_COVERAGE),
        }
        for score, excess in excesses.items():
            if excess.max() > np.sqrt(RUN / length):
                last = excess.idxmax()
                periods = own["period"].loc[:last].iloc[-length:]
                values = runs.loc[last, score], runs.loc[last, f"test_{score}"]
                found.append((series, variable, score, periods.min(), periods.max(), *values))
    return _findings(found)


def input_statistics(frame: pd.DataFrame, inputs: list[str], step_seconds: float) -> pd.DataFrame:
    """Each month's mean and 95th percentile. The latter, a clear noon's radiation say, depends less on the weather."""
    columns = [*INPUT_KEYS, "period", "season", "value", "within"]
    if is_coarse(step_seconds) or not inputs:
        return pd.DataFrame(columns=columns)
    periods = _periods(frame["time"], step_seconds)
    keys = [frame["series"].astype(str), *(pd.Series(each, name=name) for name, each in periods.items())]
    months = frame[inputs].rename_axis(columns="input").groupby(keys)
    full = months.count() >= LEAST_SHARE * 30 * DAY / step_seconds
    parts = {"mean": months.mean(), "95th percentile": months.quantile(0.95)}
    each = [
        pd.DataFrame({"value": part.where(full).stack(), "within": months.std().stack(), "statistic": name})
        for name, part in parts.items()
    ]
    return pd.concat(each).dropna().reset_index()[columns]


def climate_of(statistics: pd.DataFrame) -> pd.DataFrame:
    """Each season's `usual` value, and the `spread` with which another year's will miss it."""
    if statistics.empty:
        return pd.DataFrame(columns=[*INPUT_KEYS, "season", "usual", "spread"])
    seasons = statistics.groupby([*INPUT_KEYS, "season"]).agg(
        usual=("value", "mean"), variance=("value", "var"), years=("value", "size"), within=("within", "mean")
    )
    typical = seasons.groupby(INPUT_KEYS)[["variance", "within"]].transform("mean")
    within = np.maximum(seasons["within"], typical["within"])
    variance = np.fmax((seasons["variance"] + typical["variance"]) / 2, typical["variance"])
    spread = np.maximum((variance**0.5).fillna(ASSUMED_SPREAD * within), LEAST_SPREAD * within)
    return seasons[["usual"]].assign(spread=spread * np.sqrt(1 + 1 / seasons["years"])).reset_index()


def inputs_beside(statistics: pd.DataFrame, climate: pd.DataFrame) -> pd.DataFrame:
    """The months whose season the climate knows, with their `anomaly` in standard deviations."""
    if statistics.empty or climate.empty:
        return pd.DataFrame(columns=[*INPUT_KEYS, "period", "value", "usual", "anomaly"])
    both = statistics.merge(climate[climate["spread"] > 0]).sort_values([*INPUT_KEYS, "period"])
    both["anomaly"] = (both["value"] - both["usual"]) / both["spread"]
    return both.drop(columns=["season", "within", "spread"]).reset_index(drop=True)


def input_findings(inputs: pd.DataFrame) -> pd.DataFrame:
    """The runs in which every month lies far out on the same side: weather seldom does that."""
    found = []
    for (series, name, statistic), own in inputs.groupby(INPUT_KEYS):
        length = min(RUN, len(own))
        runs = own["anomaly"].rolling(length)
        least = np.maximum(runs.min(), -runs.max())
        if least.max() > ANOMALY * np.sqrt(RUN / length):
            run = own.loc[: least.idxmax()].iloc[-length:]
            span = run["period"].min(), run["period"].max()
            found.append((series, name, statistic, *span, run["value"].mean(), run["usual"].mean()))
    return _findings(found)


def _findings(rows: list) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["series", "variable", "measure", "from", "to", "value", "expected"])
