"""Finding the sweeps that a command may resume, and reading the settings that they began with."""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna.storages.journal import JournalFileBackend

from fluxml.data.splits import Split
from fluxml.evaluation.study import Study
from fluxml.studies.sweep_settings import SweepSettings
from fluxml.studies.sweep_upgrade import upgraded, with_later_keys
from fluxml.tracking.entries import safe_key
from fluxml.tuning.portfolio import Portfolio
from fluxml.tuning.search import FORMAT_VERSION
from fluxml.tuning.storage import open_storage

Attributes = dict[str, dict[str, Any]]  # by the name of an Optuna study


@dataclass(frozen=True)
class StoredSweep:
    """`basis` is that of its first search. `splits` are those of its folds, where it has stored them."""

    name: str
    settings: SweepSettings
    basis: dict[str, Any]
    splits: list[Split] | None

    def settle(self, derived: list[Split]) -> list[Split]:
        return self.splits or derived

    @staticmethod
    def keep(portfolio: Portfolio, name: str, settings: SweepSettings, splits: list[Split]) -> None:
        dates = [split.model_dump(mode="json", exclude_defaults=True) for split in splits]
        portfolio.remember(
            "settings",
            {"name": name, "values": settings.values, "stated": sorted(settings.stated), "splits": dates},
        )


def stored_sweeps(place: str, name: str | None, study: Study, asked: SweepSettings) -> list[StoredSweep]:
    """The begun sweep called `name`, or else the study's unnamed ones, those nearest to today's defaults first."""
    pattern = re.escape(name) if name else re.escape(study.name[:30]) + "-.+-[0-9a-f]{8}"
    attributes = _in_database(place, name) if "://" in place else _in_journals(Path(place).expanduser(), name)
    found = list(_sweeps(attributes, re.compile(pattern), study, asked))
    return sorted(found, key=lambda sweep: len(sweep.settings.differences(asked)))


def _sweeps(
    attributes: Attributes, names: re.Pattern[str], study: Study, asked: SweepSettings
) -> Iterator[StoredSweep]:
    for title, own in attributes.items():
        if own.get("format_version") == FORMAT_VERSION and "settings" in own:
            kept = own["settings"]
            if names.fullmatch(kept["name"]):
                settings = SweepSettings(
                    with_later_keys(kept["values"]), frozenset(map(tuple, kept["stated"]))
                )
                yield StoredSweep(
                    kept["name"], settings, own["basis"], list(map(Split.parse, kept["splits"]))
                )
        elif own.get("format_version") == 1 and "basis" in own:
            models = own["basis"].get("the list of models")
            name = title.removesuffix(f"/{models[0]}") if models else title
            titles = [f"{name}/{model}" for model in models] if models else [title]
            if names.fullmatch(name) and all("basis" in attributes.get(each, {}) for each in titles):
                settings, splits = upgraded([attributes[each] for each in titles], study, asked)
                yield StoredSweep(name, settings, own["basis"], splits)


def _in_journals(folder: Path, name: str | None) -> Attributes:
    """Only a journal's head is read, and without its lock: other sweeps may be running."""
    found: Attributes = {}
    for path in [folder / f"{safe_key(name)}.journal"] if name else sorted(folder.glob("*.journal")):
        with suppress(
            OSError, ValueError, KeyError, TypeError, IndexError
        ):  # opening it will say what is wrong
            found |= _before_first_trial(path) if path.is_file() else {}
    return found


def _before_first_trial(journal: Path) -> Attributes:
    """Nothing, if the sweep has no trial."""
    found: Attributes = {}
    for entry in JournalFileBackend(str(journal)).read_logs(0):
        if "study_name" in entry:
            found[entry["study_name"]] = {}
        elif "user_attr" in entry:
            list(found.values())[entry["study_id"]].update(entry["user_attr"])
        elif "datetime_start" in entry:
            return found
    return {}


def _in_database(url: str, name: str | None) -> Attributes:
    with open_storage(url, safe_key(name) if name else uuid.uuid4().hex) as storage:
        studies = {each.study_name: each.user_attrs for each in storage.get_all_studies()}
        begun = [title for title in studies if storage.get_n_trials(storage.get_study_id_from_name(title))]
    sweeps = {title.rpartition("/")[0] for title in begun} | set(begun)
    return {
        title: own
        for title, own in studies.items()
        if title in sweeps or title.rpartition("/")[0] in sweeps - {""}
    }
