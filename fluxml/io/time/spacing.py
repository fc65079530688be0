"""The time step of the rows, and that of the table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fluxml.data.options import seconds_in
from fluxml.data.table import DAY, is_annual, seconds_of
from fluxml.errors import InputError
from fluxml.io.format import PLAIN
from fluxml.io.parsed_table import ParsedTable

CALENDAR = {"YS": "1 year", "MS": "1 month"}  # the steps of uneven length, in words
JITTER = 1 / 20  # of a step: a time this near the grid is moved onto it
_ENOUGH_GAPS = 24  # to be sure of a file's own step
_ROUND_STEPS = [1, 10, 60, 300, 600, 900, 1800, 3600, 3 * 3600, 6 * 3600, DAY]


@dataclass(frozen=True)
class Spacing:
    """`step` is a pandas frequency. `regular` says whether the rows that are `averaged` to it have a step at all."""

    step: str
    averaged: bool = False
    regular: bool = True


def choose_spacing(parsed_tables: Sequence[ParsedTable], wanted: str | None, expected: str | None) -> Spacing:
    """`wanted` is `data.step`, and `expected` a model's step. Sets each parsed table's own step, and settles its stamps."""
    gaps = [_gaps(parsed.codes, parsed.stamps.seconds) for parsed in parsed_tables]
    steps = [
        _step(own, parsed.stamps.seconds) if len(own) else None
        for parsed, own in zip(parsed_tables, gaps, strict=True)
    ]
    regular = all(_is_regular(own, step) for own, step in zip(gaps, steps, strict=True) if step)
    repeats = any(
        len(own) < len(parsed.codes) - parsed.series_count
        for parsed, own in zip(parsed_tables, gaps, strict=True)
    )
    needs_no_averaging = regular and not repeats and set(steps) <= {expected or steps[0], None}
    if wanted is None or (wanted == "auto" and needs_no_averaging):
        spacing = Spacing(_common_step(parsed_tables, gaps, expected))
    else:
        seconds = _round_step(gaps, regular) if wanted == "auto" else seconds_in(wanted)
        spacing = Spacing(expected or f"{seconds}s", averaged=True, regular=regular)
    for parsed, step in zip(parsed_tables, steps, strict=True):
        own = step if spacing.averaged and step else spacing.step
        parsed.lengths = parsed.step_seconds = seconds_of(own)
        if regular and parsed.step_seconds > seconds_of(spacing.step):
            raise InputError(
                f"{parsed.raw.source} has a step of {in_words(own)}, and cannot be averaged to {in_words(spacing.step)}."
            )
        _settle_middle(parsed)
    _align(parsed_tables)
    return spacing


def _round_step(gaps: list[np.ndarray], regular: bool) -> int:
    """The seconds that `auto` averages over: the rows' own step, or the next round one, and at most a day."""
    pooled = np.concatenate(gaps)
    usual = np.median(pooled) if len(pooled) else 1
    own_step = [int(usual)] if regular and DAY % usual == 0 else []
    return next((step for step in [*own_step, *_ROUND_STEPS] if step >= usual * (1 - JITTER)), DAY)


def _is_regular(gaps: np.ndarray, step: str) -> bool:
    if (seconds := seconds_of(step)) > DAY:
        return True
    return bool((np.abs(gaps / seconds - np.round(gaps / seconds)) <= JITTER).mean() > 0.995)


def _settle_middle(parsed: ParsedTable) -> None:
    """Move times from the middles of their intervals to the starts. Half-hours at :15 and :45 are such times."""
    stamps = parsed.stamps
    if stamps.at_middle is None:
        stamps.at_middle = (
            parsed.step_seconds == 1800 and stamps.offset is None and (stamps.seconds % 1800 == 900).all()
        )
    if stamps.at_middle:
        stamps.seconds = stamps.seconds - parsed.step_seconds // 2
        stamps.at_end = False
        parsed.raw.notes.append(
            "The file's times are the middles of their intervals. Times here are the starts."
        )


def _align(parsed_tables: Sequence[ParsedTable]) -> None:
    """Files that are joined must agree on what a time means."""
    spans = {
        (parsed.stamps.seconds.min(), parsed.stamps.seconds.max())
        for parsed in parsed_tables
        if parsed.stamps.at_end
    }
    for parsed in parsed_tables:
        stamps = parsed.stamps
        if (
            parsed.raw.format.name == PLAIN
            and not stamps.at_end
            and (stamps.seconds.min(), stamps.seconds.max()) in spans
        ):
            stamps.at_end = True
            parsed.raw.notes.append(
                f"{parsed.raw.source} has the times of a file of interval ends, and is read alike."
            )
    if (
        all(parsed.step_seconds == DAY for parsed in parsed_tables)
        and len({parsed.stamps.seconds[0] % DAY for parsed in parsed_tables}) > 1
    ):
        for parsed in parsed_tables:
            parsed.stamps.seconds = parsed.stamps.seconds // DAY * DAY


def in_words(step: str) -> str:
    if step in CALENDAR:
        return CALENDAR[step]
    seconds = int(step[:-1])
    for size, unit in [(DAY, "d"), (3600, "h"), (60, "min")]:
        if seconds % size == 0:
            return f"{seconds // size} {unit}"
    return f"{seconds} s"


def _common_step(parsed_tables: Sequence[ParsedTable], gaps: list[np.ndarray], expected: str | None) -> str:
    """The most common spacing of the times, as a pandas frequency. All files must have it."""
    seconds = np.concatenate([parsed.stamps.seconds for parsed in parsed_tables])
    pooled = np.concatenate(gaps)
    if not len(pooled):
        pooled = _gaps(np.concatenate([parsed.codes for parsed in parsed_tables]), seconds)
    if not len(pooled) and not expected:
        raise InputError(
            f"{parsed_tables[0].raw.source}: at least two different times are needed to tell the time step."
        )
    step = expected or _step(pooled, seconds)
    for parsed, own in zip(parsed_tables, gaps, strict=True):
        regular = len(own) >= _ENOUGH_GAPS and (own == np.median(own)).mean() > 0.5
        if regular and (found := _step(own, parsed.stamps.seconds)) != step:
            others = "the model was trained on" if expected else "the other files have"
            raise InputError(
                f"{parsed.raw.source} has a step of {in_words(found)}, but {others} {in_words(step)}. "
                "Average to the coarser step with --set data.step=STEP, or leave that file out."
            )
    return step


def _gaps(codes: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    order = np.lexsort((seconds, codes))
    gaps = np.diff(seconds[order])
    return gaps[(np.diff(codes[order]) == 0) & (gaps > 0)]


def _step(gaps: np.ndarray, seconds: np.ndarray) -> str:
    minutes = np.round(gaps / 60) * 60
    sizes, counts = np.unique(
        np.where(np.abs(gaps - minutes) <= JITTER * gaps, minutes, gaps), return_counts=True
    )
    usual = sizes[np.argmax(counts)]
    if usual >= 28 * DAY:
        time = pd.DatetimeIndex(times_of(seconds))
        if is_annual(usual) and time.month.nunique() == 1:
            return "YS"
        if time.is_month_start.all() or (usual <= 31 * DAY and len(sizes) > 1):
            return "MS"
    return f"{int(usual)}s"


def times_of(seconds: np.ndarray) -> np.ndarray:
    return seconds.astype("int64").astype("datetime64[s]")
