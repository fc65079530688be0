"""A study's splits: one for each fold, with dates of their own for series that have other years."""

import statistics
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pandas as pd

from fluxml.data.splits import Months, Split, SplitOptions, choose_split
from fluxml.data.table import DAY, is_annual
from fluxml.errors import InputError

YEARS_A_FOLD = 3  # an annual record has a fold for every so many years
ANNUAL_FOLDS = 5  # and at most so many
MONTH_FOLDS = 4
SHORTEST_FOR_MONTHS = pd.Timedelta(days=180)
BUFFER = 3 * DAY
LONGEST_BUFFER = 10 * DAY


def choose_folds(
    times: Mapping[str, pd.DatetimeIndex],
    options: SplitOptions,
    step: float,
    together: bool,
    memory: float | None,
) -> list[Split]:
    """`times` are those at which each series' target was measured, and `step` is in seconds.

    Series that are modelled `together` share their dates, and so do annual ones, as a bad year hits them
    all. `memory` is how many seconds a row looks back, or None if no later row may be trained on.
    """
    every = pd.DatetimeIndex(np.unique(np.concatenate([each.to_numpy() for each in times.values()])))
    dated = bool(options.validation_from or options.test_from)
    whole = choose_split(every, options, step)
    own = {}
    if len(times) > 1 and not (together or dated or is_annual(step)):
        for name, each in times.items():
            with suppress(InputError):
                own[name] = choose_split(each, options, step)
    spans = [split.edges for split in own.values() or [whole]]
    free = not (dated or options.by_share)
    longest = max(span[-1] - span[0] for span in spans)
    short = not any(map(_tests_a_year, spans)) and longest >= SHORTEST_FOR_MONTHS
    by_months = free and short and options.folds != 1 and step <= DAY
    if by_months and memory is not None and memory <= LONGEST_BUFFER:
        return _by_months(whole, options.folds or MONTH_FOLDS, int(max(BUFFER, memory)))

    count = options.folds or 1
    if options.folds is None and free and is_annual(step):
        count = int(np.clip(len(every) // YEARS_A_FOLD, 1, ANNUAL_FOLDS))
    if not own:
        return _rolling(every, whole, options, step, count)
    folds = {}
    for name, split in own.items():
        with suppress(InputError):
            folds[name] = _rolling(times[name], split, options, step, count)
    if not folds:
        return _rolling(every, whole, options, step, count)
    return [_joined({name: each[fold] for name, each in folds.items()}) for fold in range(count)]


def _tests_a_year(edges: pd.DatetimeIndex) -> bool:
    return edges[3] - edges[2] >= pd.Timedelta(days=350)


def _by_months(whole: Split, count: int, buffer: int) -> list[Split]:
    if count > 12:
        raise InputError("This record is tested by months, so split.folds can be at most 12.")
    months = [Months(cycle=max(count, MONTH_FOLDS), turn=turn, buffer=buffer) for turn in range(count)]
    return [whole.model_copy(update={"months": each}) for each in months]


def _rolling(
    times: pd.DatetimeIndex, whole: Split, options: SplitOptions, step: float, count: int
) -> list[Split]:
    """Test periods in turn, each after its own training and validation periods."""
    if count == 1:
        return [whole]
    start, validation, test, until = whole.edges
    times = times[(times >= start) & (times < until)]
    years = times[~times.year.duplicated()].to_period("Y").to_timestamp()
    if not options.test_from and (is_annual(step) or _tests_a_year(whole.edges)):
        test = min(test, years[-min(count, len(years))])
    tested = times[times >= test]
    units = years[years >= test] if (years >= test).sum() >= count else tested
    if len(units) < count:
        raise InputError(f"The test period has {len(units)} times, too few for split.folds={count}.")
    edges = [test, *(part[0] for part in np.array_split(units.to_numpy(), count)[1:]), until]
    folds = []
    for first, last in pairwise(map(pd.Timestamp, edges)):
        dates = {"train_from": start, "test_from": first, "last_years": None}
        dates["validation_from"] = options.validation_from and first - (test - validation)
        try:
            split = choose_split(times[times < last], options.model_copy(update=dates), step)
        except InputError as error:
            raise InputError(
                f"The record is too short for {count} folds. {error} Or lower split.folds."
            ) from None
        folds.append(split.model_copy(update={"test_until": last.isoformat()}))
    return folds


def _joined(splits: dict[str, Split]) -> Split:
    """The commonest dates, and the series whose periods differ from them."""
    periods = {name: split.validation_period for name, split in splits.items()}
    usual = statistics.mode(periods.values())
    alike = [split for name, split in splits.items() if periods[name] == usual]
    span = {
        "train_from": min(split.train_from for split in alike),
        "test_until": max(split.test_until for split in alike),
    }
    own = {name: split for name, split in splits.items() if periods[name] != usual}
    return alike[0].model_copy(update=span | {"own": own})
