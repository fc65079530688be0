"""Placing the stations of a river network on a grid."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, count

from fluxml.errors import InputError, suggest

NEIGHBOURS = 6


def rivers_of(stations: Sequence[str], flows_into: Mapping[str, str]) -> list[list[str]]:
    """The stations that share a mouth."""
    for name in chain.from_iterable(flows_into.items()):
        if name not in stations:
            raise InputError(
                f"'layout' names '{name}', which is no station of the data. {suggest(name, stations)}"
            )
    try:
        upwards = list(TopologicalSorter({name: [into] for name, into in flows_into.items()}).static_order())
    except CycleError as cycle:
        raise InputError(
            f"'layout' makes water flow in a circle: {' → '.join(cycle.args[1][::-1])}."
        ) from None
    mouths: dict[str, str] = {}
    for name in upwards:
        mouths[name] = mouths[flows_into[name]] if name in flows_into else name
    rivers: dict[str, list[str]] = {}
    for name in stations:
        rivers.setdefault(mouths.get(name, name), []).append(name)
    return list(rivers.values())


def place_stations(stations: Sequence[str], flows_into: Mapping[str, str]) -> dict[str, tuple[int, int]]:
    """Each station's row and column, river by river and upstream first. An empty column parts two rivers."""
    places: dict[str, tuple[int, int]] = {}
    for river in rivers_of(stations, flows_into):
        left = max((column + 2 for _, column in places.values()), default=0)
        places |= {name: (row, left + column) for name, (row, column) in _placed(river, flows_into).items()}
    return places


def _placed(stations: Sequence[str], flows_into: Mapping[str, str]) -> dict[str, tuple[int, int]]:
    """A station lies one row above the one that it flows into. The longest branch keeps the column,
    and tributaries take the nearest free ones."""
    sources = {name: [up for up in stations if flows_into.get(up) == name] for name in stations}
    downwards = list(TopologicalSorter(sources).static_order())
    length: dict[str, int] = {}
    for name in downwards:
        length[name] = 1 + max((length[up] for up in sources[name]), default=0)

    places: dict[str, tuple[int, int]] = {}

    def place(names: list[str], row: int, beside: int) -> None:
        for name in sorted(names, key=lambda name: -length[name]):
            nearest = (beside + side * distance for distance in count() for side in (1, -1))
            places[name] = (row, next(column for column in nearest if (row, column) not in places.values()))

    place([name for name in stations if name not in flows_into], max(length.values()) - 1, 0)
    for name in reversed(downwards):
        row, column = places[name]
        place(sources[name], row - 1, column)
    left = min(column for _, column in places.values())
    return {
        name: (row, column - left) for name, (row, column) in sorted(places.items(), key=lambda item: item[1])
    }


def neighbourhoods(places: Sequence[tuple[int, int]]) -> list[list[int]]:
    """For each station, itself and the nearest others. Water comes from above, so below counts double."""

    def distance(own: tuple[int, int], other: tuple[int, int]) -> int:
        rows_above = own[0] - other[0]
        return max(rows_above, -2 * rows_above) + abs(own[1] - other[1])

    return [sorted(range(len(places)), key=lambda i: distance(own, places[i]))[:NEIGHBOURS] for own in places]


def upstream(places: Sequence[tuple[int, int]]) -> list[list[int]]:
    """For each station, those of its neighbourhood that lie above it."""
    rows = [row for row, _ in places]
    return [[i for i in near if rows[i] < rows[own]] for own, near in enumerate(neighbourhoods(places))]
