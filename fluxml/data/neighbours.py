"""Keeping pooled series with different years out of each other's held-out periods.

Neighbours share their weather, so a model that has learned a day at one site knows that day at the next.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import haversine_distances

from fluxml.data.options import Site
from fluxml.data.splits import Period, Role, Split
from fluxml.data.table import Table

NEIGHBOUR_KM = 500
EARTH_RADIUS_KM = 6371
TRAINING_KEPT = 0.25  # the least share of its training times that a series keeps for its neighbours' sake


def apart_from_neighbours(
    split: Split, times: Mapping[str, pd.DatetimeIndex], table: Table, site: Site
) -> Split:
    """No series learns from a neighbour's test period, and none trains in a neighbour's validation period.

    `times` are those at which each series' target was measured. A series whose periods would leave a
    neighbour too little to train on is not tested. The commonest dates have precedence, and then the latest.
    """
    if not split.own:
        return split
    common = split.model_copy(update={"own": {}})
    dates = {name: split.own.get(name, common) for name in times}
    training = {name: times[name][dates[name].roles(times[name]) == Role.TRAIN] for name in times}
    periods = {name: (each.validation_period, each.test_period) for name, each in dates.items()}
    counts = Counter(periods.values())
    order = sorted(times, key=lambda name: (counts[periods[name]], dates[name].test_from), reverse=True)
    neighbours = _neighbours(table, site)

    avoided: dict[str, set[tuple[Period, Period]]] = {name: {periods[name]} for name in times}
    untested = set()
    for name in order:
        held_out = periods[name]
        touched = [other for other in neighbours[name] if other in times and held_out not in avoided[other]]
        has_room = all(_keeps_enough(training[other], avoided[other], held_out) for other in touched)
        if has_room or held_out == periods[order[0]]:
            for other in touched:
                avoided[other].add(held_out)
        else:
            untested.add(name)

    own = {}
    for name, each in dates.items():
        if name in untested:
            each = each.model_copy(update={"validation_from": each.test_until, "test_from": each.test_until})
        others = {periods[other] for other in neighbours[name] if other in times and other not in untested}
        each = _avoiding(each, sorted(others), times[name])
        if each != common:
            own[name] = each
    return common.model_copy(update={"own": own})


def _neighbours(table: Table, site: Site) -> dict[str, list[str]]:
    """A series without coordinates may be anywhere, so it is a neighbour of all."""
    coordinates = {
        "latitude": table.attribute("latitude", site.latitude),
        "longitude": table.attribute("longitude", site.longitude),
    }
    places = pd.DataFrame(coordinates).groupby(table.frame["series"].to_numpy()).median()
    unknown = places.isna().any(axis=1).to_numpy()
    distances = EARTH_RADIUS_KM * haversine_distances(np.radians(places.fillna(0)))
    near = (distances <= NEIGHBOUR_KM) | unknown | unknown[:, None]
    np.fill_diagonal(near, False)
    return {name: list(places.index[row]) for name, row in zip(places.index, near, strict=True)}


def _keeps_enough(
    training: pd.DatetimeIndex, avoided: set[tuple[Period, Period]], added: tuple[Period, Period]
) -> bool:
    def kept(pairs: set[tuple[Period, Period]]) -> int:
        free = np.ones(len(training), dtype=bool)
        for validation, test in pairs:
            free[training.searchsorted(validation[0]) : training.searchsorted(test[1])] = False
        return int(np.count_nonzero(free))

    left = kept(avoided | {added})
    return left >= TRAINING_KEPT * len(training) or left == kept(avoided)


def _avoiding(split: Split, held_out: list[tuple[Period, Period]], times: pd.DatetimeIndex) -> Split:
    """The split with those of the neighbours' periods that change the role of one of its times."""
    roles = split.roles(times)

    def holds(period: Period, *wanted: Role) -> bool:
        start, end = times.searchsorted(pd.DatetimeIndex(list(map(pd.Timestamp, period))))
        return bool(np.isin(roles[start:end], wanted).any())

    validated = [validation for validation, _ in held_out if holds(validation, Role.TRAIN)]
    tested = [test for _, test in held_out if holds(test, Role.TRAIN, Role.VALIDATION)]
    return split.model_copy(update={"neighbours_validate": validated, "neighbours_test": tested})
