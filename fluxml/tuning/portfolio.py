"""A sweep: the searches of one model or of several, in one turn or several, with one count of trials."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from fluxml.tuning.budget import Account
from fluxml.tuning.search import Proposal, Search, TrialRecord

LEAST_SECONDS = 0.1  # what a trial costs the driver and the store


class Portfolio:
    """A trial costs its seconds if `timed`. Otherwise all cost the same, and the same seed gives the same sweep.

    The turns get equal numbers of trials, so that no turn's values bear on another's search. Within a turn,
    the models compete. Searches go by their keys in `searches`.
    """

    def __init__(self, searches: Mapping[str, Search], timed: bool) -> None:
        self.searches = searches
        self.timed = timed
        self._first = next(iter(searches.values()))
        self.id = self._first.id
        self._accounts = {search: Account() for search in searches.values()}
        for search in searches.values():
            for record in search.records():
                self._book(search, record)

    def records(self) -> list[TrialRecord]:
        found = [record for search in self.searches.values() for record in search.records()]
        return sorted(found, key=lambda record: record.number)

    def search_of(self, record: TrialRecord) -> Search:
        return next(
            each for each in self.searches.values() if (each.model, each.turn) == (record.model, record.turn)
        )

    @property
    def is_begun(self) -> bool:
        return any(search.count for search in self.searches.values())

    @property
    def grid_size(self) -> float:
        """Infinite without grids."""
        return sum(search.grid_size for search in self.searches.values())

    def remember(self, key: str, value: Any) -> None:
        """Keep a value with the sweep."""
        self._first.study.set_user_attr(key, value)

    def recalled(self, key: str) -> Any:
        return self._first.study.user_attrs.get(key)

    def owed(self) -> list[str]:
        """The searches that have a trial to take up again, or have had none."""
        return [key for key, search in self.searches.items() if self._is_owed(search)]

    def open(self) -> list[str]:
        """The searches that have a trial to offer. A grid is never given up."""
        found = []
        for key, search in self.searches.items():
            is_grid = search.unvisited is not None
            has_hope = is_grid or not self._accounts[search].is_hopeless(self._leader(search.turn))
            if search.orphans or (search.has_more and has_hope):
                found.append(key)
        return found

    def propose(self, keys: Collection[str]) -> Proposal:
        """The next trial of whichever of these open searches deserves it most."""
        counts = Counter[int]()
        for search in self.searches.values():
            counts[search.turn] += search.count - len(search.orphans)

        def claim(search: Search) -> tuple[int, int, bool, float]:
            priority = self._accounts[search].priority(self._leader(search.turn))
            return -counts[search.turn], -search.turn, self._is_owed(search), priority

        search = max((self.searches[key] for key in keys), key=claim)
        self._accounts[search].running += 1
        return search.propose(sum(each.count for each in self.searches.values()))

    def finish(
        self, proposal: Proposal, state: str, value: float | None, facts: Mapping[str, Any]
    ) -> TrialRecord:
        record = proposal.search.finish(proposal, state, value, facts)
        self._accounts[proposal.search].running -= 1
        self._book(proposal.search, record)
        return record

    def give_up_on_crashers(self) -> None:
        for search in self.searches.values():
            for record in search.give_up_on_crashers():
                self._book(search, record)

    def pause(self) -> None:
        for search, account in self._accounts.items():
            account.running = 0
            search.pause()

    def _is_owed(self, search: Search) -> bool:
        return bool(search.orphans) or not self._accounts[search].is_begun

    def _leader(self, turn: int) -> float:
        return min(account.best for search, account in self._accounts.items() if search.turn == turn)

    def _book(self, search: Search, record: TrialRecord) -> None:
        account = self._accounts[search]
        account.costs.append(LEAST_SECONDS + record.facts.get("seconds", 0) if self.timed else 1)
        account.losses.append(record.value if record.state == "COMPLETE" else math.inf)
