"""What a command has left to do once its run is in the store: register the model, and complete the summary."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Purpose:
    """What a model does. All versions of a name do the same."""

    task: str
    targets: list[str]

    def is_same(self, other: "Purpose") -> bool:
        own, theirs = ({name.casefold() for name in each.targets} for each in (self, other))
        return self.task == other.task and own == theirs

    def __str__(self) -> str:
        return f"{self.task}s {', '.join(self.targets)}"


@dataclass(frozen=True)
class Registration:
    """The model is registered under the first of `names` that no other site has taken.

    `shared` means that the user has chosen the name, for any site. `champion` asks for a promotion, if the gate
    allows it. A `key` is registered only once. `series` is given where each series has a model of its own.
    """

    names: list[str]
    shared: bool = False
    champion: bool = False
    key: str = ""
    series: str = ""


@dataclass(frozen=True)
class Handover:
    """The results in `folder`, of which `kept` is a copy that no later run replaces.

    `summary` is the key in their summary.json. `table` is the file of the study's data, on which the model is
    compared with the champion.
    """

    run: str
    folder: str
    kept: str
    summary: str
    registration: Registration | None = None
    table: str = ""
    do: Literal["hand_over"] = "hand_over"
