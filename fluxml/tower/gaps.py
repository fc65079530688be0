"""Kinds of gap, and artificial gaps of each kind."""

from typing import NamedTuple

import numpy as np

from fluxml.physics.mds import MAX_GAP_DAYS
from fluxml.physics.runs import gap_lengths
from fluxml.physics.sun import is_light

LONGEST_SHARE = 1 / 6  # of the record, in one artificial gap


class Kind(NamedTuple):
    name: str
    days: float  # the length of a typical gap
    longest: float  # days
    share: float  # of the record, hidden at a time
    flag: int


KINDS = [
    Kind("half-hours", 1 / 48, 3 / 24, 0.04, 1),
    Kind("nights", 0.5, 18 / 24, 0.04, 1),
    Kind("days", 1, 3, 0.05, 1),
    Kind("10 days", 10, 17, 0.08, 2),
    Kind("30 days", 30, MAX_GAP_DAYS, 0.08, 3),
]
CALM = "calm nights"
CALM_SHARE = 0.25
MIN_CALM = 50
SHORT_KINDS = 3  # a site has enough gaps of these kinds to copy


def gap_kinds(flux: np.ndarray, steps_a_day: int) -> np.ndarray:
    """The number of each row's kind of gap: -1 outside gaps, and `len(KINDS)` in one that is too long."""
    return np.searchsorted([0, *(kind.longest * steps_a_day for kind in KINDS)], gap_lengths(flux)) - 1


def trial_lengths(size: int, steps_a_day: int) -> list[int]:
    """The steps in an artificial gap of each kind that a record of `size` steps has room for."""
    room = int(size * LONGEST_SHARE)
    kinds = 1 + sum(room > kind.longest * steps_a_day for kind in KINDS[:-1])
    return [int(np.clip(kind.days * steps_a_day, 1, room)) for kind in KINDS[:kinds]]


def calmest_nights(flux: np.ndarray, ustar: np.ndarray, radiation: np.ndarray) -> np.ndarray:
    """The calmest night values that passed the u* filter. They are the most like those that it removed."""
    nights = np.isfinite(flux + ustar) & ~is_light(radiation)
    if nights.sum() * CALM_SHARE < MIN_CALM:
        return np.zeros(len(flux), dtype=bool)
    return nights & (ustar < np.quantile(ustar[nights], CALM_SHARE))


def artificial_gaps(flux: np.ndarray, steps_a_day: int, masks: int, rng: np.random.Generator) -> np.ndarray:
    """Masks × rows. Each kind is spread evenly over the record and dealt out to the masks in turn.

    Half of the short gaps copy the length and the time of day of one of the site's own.
    """
    size = len(flux)
    lengths = gap_lengths(flux)
    kinds = gap_kinds(flux, steps_a_day)
    real_starts = np.flatnonzero(np.diff(np.isnan(flux).astype(int), prepend=0) == 1)
    hidden = np.zeros((masks, size), dtype=bool)
    for number, usual in enumerate(trial_lengths(size, steps_a_day)):
        count = max(2, round(masks * KINDS[number].share * size / usual))
        starts = ((np.arange(count) + rng.random(count)) / count * (size - usual)).astype(int)
        spans = np.full(count, usual)
        own = real_starts[kinds[real_starts] == number]
        if number < SHORT_KINDS and len(own):
            copied = rng.random(count) < 0.5
            originals = rng.choice(own, count)
            starts = np.where(copied, starts - starts % steps_a_day + originals % steps_a_day, starts)
            spans = np.where(copied, lengths[originals], spans)
        for turn, (start, span) in enumerate(zip(starts, spans, strict=True), start=int(rng.integers(masks))):
            hidden[turn % masks, start : start + span] = True
    return hidden
