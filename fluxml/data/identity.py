"""Telling whether two tables come from the same site."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fluxml.data.names import SITE_ID
from fluxml.data.table import Table
from fluxml.settings import Settings

VARIABLES = 3
SAMPLES = 96
FEWEST_SHARED = 3
TOLERANCE = 0.01  # standard deviations
AGREEING = 0.8  # the share of the shared values that must be within the tolerance


class Identity(Settings):
    """`stations` are the names that the data gives itself, and `source` is a digest of where it lay.

    `samples` are measured values by a hash of their series and time. Every table keeps those with the
    lowest hashes, so two records that overlap keep some of the same.
    """

    stations: list[str]
    source: str
    samples: dict[str, dict[int, float]]

    @classmethod
    def of(cls, table: Table, first: Sequence[str], rows: np.ndarray | None = None) -> "Identity":
        """A sample of `rows`, or else every row. The variables `first` are taken before any others."""
        own = [name for name, each in table.variables.items() if not (each.auxiliary or each.derived_from)]
        keys = pd.util.hash_array(table.time.as_unit("s").asi8)
        if len(table.series) > 1:
            keys = keys ^ pd.util.hash_array(table.frame["series"].to_numpy(object))
        samples = {}
        for name in [name for name in dict.fromkeys([*first, *own]) if name in own][:VARIABLES]:
            values = pd.Series(table.measured(name), keys >> np.uint64(24))
            kept = values.dropna() if rows is None else values[rows].dropna().sort_index().iloc[:SAMPLES]
            samples[name] = kept.to_dict()
        folders = sorted({str(file.parent) for file in table.files})
        source = hashlib.sha256(repr([table.name, folders]).encode()).hexdigest()[:16] if folders else ""
        return cls.model_construct(
            stations=table.series if table.named else [], source=source, samples=samples
        )

    def is_same_site(self, other: "Identity") -> bool:
        """A network's site id settles it. Otherwise values at the same times do, and last the names."""
        common = set(self.stations) & set(other.stations)
        if self.stations and other.stations and (not common or any(map(SITE_ID.fullmatch, common))):
            return bool(common)
        agreements = []
        for name, own in self.samples.items():
            theirs = other.samples.get(name, {})
            pairs = np.array([(value, theirs[key]) for key, value in own.items() if key in theirs])
            if len(pairs) >= FEWEST_SHARED:
                near = np.isclose(
                    pairs[:, 0], pairs[:, 1], rtol=1e-4, atol=TOLERANCE * np.std(list(own.values()))
                )
                agreements.append(near.mean() >= AGREEING)
        if agreements:
            return all(agreements)
        same_source = bool(self.source) and self.source == other.source
        return bool(common) or same_source

    def covers(self, table: Table) -> bool:
        """Whether all of the table is from this site."""
        strangers = table.named and self.stations and not set(table.series) <= set(self.stations)
        return not strangers and self.is_same_site(self.of(table, list(self.samples)))
