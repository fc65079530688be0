"""The alias `champion`: moving it, the evidence for that, and the way back."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fluxml.errors import InputError, StorageError, suggest
from fluxml.tracking import registry
from fluxml.tracking.connection import Connection
from fluxml.tracking.registry import CHALLENGER, CHAMPION, Registered

# A version's tags: the champion that it was last compared with, whether it was worse, and the result in words.
AGAINST = "fluxml.compared_with"
WORSE = "fluxml.worse"
COMPARISON = "fluxml.comparison"

FILLERS_ARE_NOT_COMPARED = "Gap fillers are not compared with each other. Each one's report has its scores."


@contextmanager
def own_turn(store: Connection) -> Iterator[None]:
    """No other command on this machine changes the registry during the block."""
    while not store.call(registry.take_turn):
        pass
    try:
        yield
    except (InputError, StorageError):
        with suppress(StorageError):
            store.call(registry.end_turn)
        raise
    store.call(registry.end_turn)  # after any other failure, the turn ends with the sender


def find(store: Connection, name: str) -> Registered:
    if model := store.call(registry.look_up, name):
        return model
    names = store.call(registry.names)
    hint = suggest(name, names) if names else "The registry is empty."
    raise InputError(f"There is no registered model called '{name}'. {hint}")


def challenger_of(model: Registered) -> int:
    number = model.aliases.get(CHALLENGER)
    if number is None or number == model.champion:
        raise InputError(f"{model.name} has no challenger other than its champion. A new run registers one.")
    return number


def record_comparison(
    store: Connection, model: Registered, number: int, finding: str, is_worse: bool
) -> None:
    """The champion's number is cleared first and written last, so that half a record counts as none."""
    tags = [(AGAINST, "none"), (WORSE, str(is_worse)), (COMPARISON, finding), (AGAINST, str(model.champion))]
    store.call(registry.tag_version, model.name, number, tags)


def promote(store: Connection, name: str, force: bool) -> str:
    """Crown the challenger, and say on what evidence."""
    with own_turn(store):
        model = find(store, name)
        number = challenger_of(model)
        tags = model.versions[number].tags
        is_compared = tags.get(AGAINST) == str(model.champion)
        if not force and model.versions[number].is_a_filler:
            raise InputError(f"{FILLERS_ARE_NOT_COMPARED} Give --force to promote version {number}.")
        if not (force or is_compared):
            raise InputError(
                f"Version {number} has not been compared with the champion on rows that neither has seen. "
                f"Run 'fluxml models compare {name} FILE' on newer measurements, or give --force."
            )
        if not force and tags[WORSE] == "True":
            raise InputError(f"{tags[COMPARISON]} It was not promoted; --force does that all the same.")
        crown(store, model, number)
    evidence = f"{tags[COMPARISON]} " if is_compared else ""
    return f"{evidence}Version {number} is now the champion of {name}."


def crown(store: Connection, model: Registered, number: int) -> None:
    """The way back is written first. Doing this twice changes nothing."""
    old = model.champion
    if old and old != number and model.former_champions[-1:] != [old]:
        store.call(registry.remember_champions, model.name, [*model.former_champions, old])
    store.call(registry.set_alias, model.name, CHAMPION, number)


def rollback(store: Connection, name: str) -> str:
    """Crown the champion before the present one again. Versions that have been deleted are passed over."""
    with own_turn(store):
        model = find(store, name)
        former = [number for number in model.former_champions if number in model.versions]
        while former and former[-1] == model.champion:
            former.pop()
        if not former:
            raise InputError(f"{name} has had no earlier champion that fluxml knows of.")
        store.call(registry.set_alias, name, CHAMPION, former[-1])
        store.call(registry.remember_champions, name, former[:-1])
    return f"Version {former[-1]} is the champion of {name} again."
