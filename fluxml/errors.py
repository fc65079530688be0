"""The errors that users are meant to read, and the wording that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

from fluxml.passwords import without_passwords


class InputError(ValueError):
    """Something the user supplied cannot be used. The message names the cause and a remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class StorageError(RuntimeError):
    """A disk or a database gave out. The message says what is safe, and how to go on."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


def check_format(what: str, version: int, newest: int) -> None:
    """Refuse what a later release has stored."""
    if version > newest:
        raise InputError(
            f"{what} has format version {version}, and this fluxml reads up to {newest}. Upgrade fluxml."
        )


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists the names when none is near."""
    names = {name.casefold(): name for name in choices}
    if near := get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean '{names[near[0]]}'?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:40])}{', ...' if len(shown) > 40 else ''}."
