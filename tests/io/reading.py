"""Reading text as if it were a user's files."""

from pathlib import Path

from fluxml.data.options import DataOptions
from fluxml.io.read import read_table


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def read(*texts, **options):
    """The files are a.csv, b.csv and so on."""
    paths = [write(f"{letter}.csv", text) for letter, text in zip("abcdef", texts, strict=False)]
    return read_table(paths, DataOptions(**options))


def daily(header, *rows):
    return (
        "\n".join([f"date,{header}", *(f"2020-01-{day:02},{row}" for day, row in enumerate(rows, 1))]) + "\n"
    )


def times(table):
    return list(table.time.strftime("%Y-%m-%d %H:%M"))


def noted(table, words):
    return any(words in note for note in table.notes)
