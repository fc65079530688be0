"""The file in which an outbox lists its events and handovers, one to a line."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from fluxml.errors import check_format
from fluxml.system.result_folder import read_summary
from fluxml.tracking.events import Event, LogFile
from fluxml.tracking.handover import Handover

FORMAT_VERSION = 2
JOURNAL = "events.jsonl"
HEADER = json.dumps({"format_version": FORMAT_VERSION}) + "\n"

Record = Event | Handover


@dataclass(frozen=True)
class Journal:
    records: list[Record]
    unreadable: list[int]  # the numbers of damaged lines


def lines(records: Iterable[Record]) -> str:
    return "".join(f"{json.dumps(asdict(record))}\n" for record in records)


def read_journal(outbox: Path) -> Journal:
    """Half a line, as a killed writer leaves it, is dropped. An outbox that has gone has no records."""
    from pydantic import Field, TypeAdapter

    try:
        whole_lines = (outbox / JOURNAL).read_bytes().split(b"\n")[:-1]
    except FileNotFoundError:
        return Journal([], [])
    adapter: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="do")])
    records: list[Record] = []
    unreadable = []
    version = FORMAT_VERSION
    for number, line in enumerate(whole_lines, 1):
        try:
            fields = json.loads(line)
            if "format_version" in fields:
                version = int(fields["format_version"])
            elif version == 1:
                records.append(adapter.validate_python(_from_version_1(fields, records, outbox)))
            else:
                records.append(adapter.validate_python(fields))
        except (ValueError, LookupError, TypeError):
            unreadable.append(number)
        check_format(str(outbox), version, FORMAT_VERSION)
    return Journal([_relocated(record, outbox) for record in records], unreadable)


def _within(outbox: Path, path: str) -> str:
    """An outbox that has moved, alone or with its project, has taken its copies along."""
    own = outbox / Path(path).name
    return str(own.absolute()) if path and own.exists() else path


def _relocated(record: Record, outbox: Path) -> Record:
    match record:
        case LogFile():
            return replace(record, folder=_within(outbox, record.folder))
        case Handover():
            return replace(record, kept=_within(outbox, record.kept), table=_within(outbox, record.table))
    return record


def _from_version_1(fields: dict[str, Any], earlier: list[Record], outbox: Path) -> dict[str, Any]:
    """A handover was the event `log_summary`, which `register` and a second `log_summary` could follow."""
    if fields["do"] not in ("log_summary", "register"):
        return fields
    begun = [each for each in earlier if isinstance(each, Handover) and each.run == fields["run"]]
    if begun:
        earlier.remove(begun[0])
        handover = asdict(begun[0])
    else:
        summary = read_summary(Path(_within(outbox, fields["kept"])))
        handover = fields | {"do": "hand_over", "summary": summary.get("key", "")}
    if fields["do"] == "register":
        handover["registration"] = {name: fields[name] for name in ("names", "shared", "champion")}
        handover["registration"]["key"] = fields["key"] or fields["run"]
        handover["table"] = fields["table"]
    return handover
