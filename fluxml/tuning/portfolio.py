"""A sweep: the searches of one model or of several, with one count of trials."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from fluxml.tuning.budget import Account
from fluxml.tuning.search import Proposal, Search, TrialRecord

LEAST_SECONDS = 0.1  # what a trial costs the driver and the store


class Portfolio:
    """A trial costs its seconds if `timed`. Otherwise all cost the same, and the same seed gives the same sweep."""

    def __init__(self, searches: Mapping[str, Search], timed: bool) -> None:
        self.searches, self.timed = searches, timed
        self._first = next(iter(searches.values()))
        self.id = self._first.id
        self._accounts = {model: Account() for model in searches}
        for record in self.records():
            self._book(record)

    def records(self) -> list[TrialRecord]:
        found = [record for search in self.searches.values() for record in search.records()]
        return sorted(found, key=lambda record: record.number)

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
        """The models that have a trial to take up again, or have had none."""
        return [k for k, search in self.searches.items() if search.orphans or not self._accounts[k].is_begun]

    def open(self) -> list[str]:
        """The models that have a trial to offer. A grid is never given up."""
        leader = self._leader()
        return [
            model
            for model, search in self.searches.items()
            if search.orphans
            or (
                search.has_more
                and (search.unvisited is not None or not self._accounts[model].is_hopeless(leader))
            )
        ]

    def propose(self, models: Collection[str]) -> Proposal:
        """The next trial of whichever of these open models deserves it most."""
        leader, owed = self._leader(), self.owed()
        model = max(models, key=lambda each: (each in owed, self._accounts[each].priority(leader)))
        self._accounts[model].running += 1
        return self.searches[model].propose(sum(search.count for search in self.searches.values()))

    def finish(
        self, proposal: Proposal, state: str, value: float | None, facts: Mapping[str, Any]
    ) -> TrialRecord:
        record = self.searches[proposal.model].finish(proposal, state, value, facts)
        self._accounts[proposal.model].running -= 1
        self._book(record)
        return record

    def give_up_on_crashers(self) -> None:
        for search in self.searches.values():
            for record in search.give_up_on_crashers():
                self._book(record)

    def pause(self) -> None:
        for model, search in self.searches.items():
            self._accounts[model].running = 0
            search.pause()

    def _leader(self) -> float:
        return min(account.best for account in self._accounts.values())

    def _book(self, record: TrialRecord) -> None:
        account = self._accounts[record.model]
        account.costs.append(LEAST_SECONDS + record.facts.get("seconds", 0) if self.timed else 1)
        account.losses.append(record.value if record.state == "COMPLETE" else math.inf)
