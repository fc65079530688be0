"""The alias `champion`: the gate that a challenger must pass, and the way back."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from fluxml.errors import InputError, suggest
from fluxml.tracking.store import pages

if TYPE_CHECKING:
    from fluxml.data.table import Table
    from fluxml.evaluation.new_rows import Comparison
    from fluxml.io.schema import InputSchema

CHAMPION, CHALLENGER = "champion", "challenger"
FORMER = "fluxml.former_champions"  # a registered model's tag: their numbers, the latest last
MOST_FORMER = 200
# A version's tags: the champion that it was last compared with, whether it was worse, and the result in words.
AGAINST, WORSE, COMPARISON = "fluxml.compared_with", "fluxml.worse", "fluxml.comparison"


@dataclass(frozen=True)
class Registered:
    """A registered model as it was when it was looked up."""

    client: MlflowClient
    name: str
    aliases: dict[str, str]
    former: list[str]

    @classmethod
    def find(cls, client: MlflowClient, name: str) -> "Registered":
        try:
            model = client.get_registered_model(name)
        except MlflowException as failure:
            if failure.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            names = [each.name for each in pages(client.search_registered_models)]
            hint = suggest(name, names) if names else "The registry is empty."
            raise InputError(f"There is no registered model called '{name}'. {hint}") from None
        aliases = {alias: str(number) for alias, number in model.aliases.items()}
        return cls(client, name, aliases, json.loads(model.tags.get(FORMER, "[]")))

    def challenger(self) -> str:
        number = self.aliases.get(CHALLENGER)
        if number is None or number == self.aliases.get(CHAMPION):
            raise InputError(
                f"{self.name} has no challenger other than its champion. A new run registers one."
            )
        return number

    def compare(self, number: str, read: "Callable[[InputSchema], Table]") -> "Comparison":
        """Score a version and the champion on new rows, and keep the result with the version."""
        from fluxml.evaluation.new_rows import compare
        from fluxml.tracking.saved_models import load_saved

        if CHAMPION not in self.aliases:
            raise InputError(
                f"{self.name} has no champion. 'fluxml models promote' makes its challenger one."
            )
        old, new = (load_saved(f"models:/{self.name}/{each}") for each in (self.aliases[CHAMPION], number))
        found = compare(old, new, (read(old.predictor.layout), read(new.predictor.layout)))
        tags = {WORSE: str(found.is_worse), COMPARISON: str(found), AGAINST: self.aliases[CHAMPION]}
        for key, value in tags.items():
            self.client.set_model_version_tag(self.name, number, key, value)
        return found

    def promote(self, force: bool) -> str:
        """Crown the challenger, and say on what evidence."""
        number = self.challenger()
        tags = self.client.get_model_version(self.name, number).tags
        compared = CHAMPION in self.aliases and tags.get(AGAINST) == self.aliases[CHAMPION]
        if not force and CHAMPION in self.aliases and not compared:
            raise InputError(
                f"Version {number} has not been compared with the champion on rows that neither has seen. "
                f"Run 'fluxml models compare {self.name} FILE' on newer measurements, or give --force."
            )
        if not force and compared and tags[WORSE] == "True":
            raise InputError(f"{tags[COMPARISON]} It was not promoted; --force does that all the same.")
        self.crown(number)
        return f"{f'{tags[COMPARISON]} ' if compared else ''}Version {number} is now the champion of {self.name}."

    def crown(self, number: str) -> None:
        """The way back is written first. Doing this twice changes nothing."""
        old = self.aliases.get(CHAMPION)
        if old and old != number and self.former[-1:] != [old]:
            self._remember([*self.former, old])
        self.client.set_registered_model_alias(self.name, CHAMPION, number)

    def rollback(self) -> str:
        """Crown the champion before the present one again. Versions that have been deleted are passed over."""
        present = {str(each.version) for each in versions(self.client, self.name)}
        former = [each for each in self.former if each in present]
        while former and former[-1] == self.aliases.get(CHAMPION):
            former.pop()
        if not former:
            raise InputError(f"{self.name} has had no earlier champion that fluxml knows of.")
        self.client.set_registered_model_alias(self.name, CHAMPION, former[-1])
        self._remember(former[:-1])
        return f"Version {former[-1]} is the champion of {self.name} again."

    def _remember(self, former: list[str]) -> None:
        self.client.set_registered_model_tag(self.name, FORMER, json.dumps(former[-MOST_FORMER:]))


def versions(client: MlflowClient, name: str) -> list[Any]:
    """Oldest first."""
    condition = f'name = "{name}"' if "'" in name else f"name = '{name}'"
    found = pages(lambda page_token: client.search_model_versions(condition, page_token=page_token))
    return sorted(found, key=lambda each: int(each.version))
