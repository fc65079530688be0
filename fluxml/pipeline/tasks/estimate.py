"""Estimating targets at a time from other variables up to that time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.radiation import is_day
from fluxml.data.splits import Role, Split
from fluxml.data.table import DAY, Table
from fluxml.data.windows import Windows
from fluxml.pipeline.inputs import estimating_inputs
from fluxml.pipeline.options import TaskOptions
from fluxml.pipeline.ranges import FAR, UNBOUNDED, Range, doubt_of, excess, within_reach
from fluxml.pipeline.recency import Recency
from fluxml.pipeline.sites import Pool
from fluxml.pipeline.target_rows import COMPLETE, FLAGS, MISSING_INPUTS, SHORT_HISTORY, target_rows_of
from fluxml.pipeline.task import (
    FittedTask,
    Samples,
    Task,
    calendar_waves,
    flag_codes,
    labelled,
    seen_cycles,
)

if TYPE_CHECKING:
    from fluxml.models.base import Model


MAX_HISTORY = 336
AT_A_NEW_SITE = 1.5  # the factor on the intervals


class Estimate(Task):
    """With a `pool`, the models predict each series' target in its own standard deviations, and know the series.

    A series that is new to the pool is predicted as if it were the one at its place in `donors`.
    """

    kind = family = "estimate"
    interval_bins = 6

    units: dict[str, float]
    ranges: dict[str, Range] = {}
    recency: Recency | None = None
    pool: Pool | None = None
    donors: dict[str, int] = {}

    @classmethod
    def fit(
        cls,
        options: TaskOptions,
        table: Table,
        targets: list[str],
        split: Split,
        models: "Sequence[type[Model]]",
    ) -> FittedTask:
        roles = split.of(table)
        sets, notes, findings = estimating_inputs(options, table, targets, roles)
        fixed = [table.find(name) for kind in models for name in kind.fixed_inputs]
        inputs = list(dict.fromkeys([*(name for names in sets.values() for name in names), *fixed]))
        train = roles == Role.TRAIN
        measured = {name: table.measured(name) for name in targets}
        longest = split.months.buffer // table.step_seconds if split.months else MAX_HISTORY
        history = options.history or int(
            np.clip(train.sum() // len(table.series) // 8, 1, min(longest, MAX_HISTORY))
        )
        cycles = seen_cycles(table, train & np.isfinite(measured[targets[0]])) if options.calendar else []
        if cycles:
            notes.append(
                f"Beside the inputs, the models know the time of {' and '.join(cycles)} (the key 'calendar')."
            )
        pool = None
        # A formula, which has fixed inputs, gives the target in its own unit, so it cannot be scaled by series.
        if len(table.series) > 1 and options.pooling == "by_site" and not fixed:
            pool = Pool.fit(table, targets, inputs, train)
            told = ", ".join(["which series they are at", *pool.attributes.numbers, *pool.attributes.classes])
            notes.append(
                f"The target is scaled for each series, and the models know {told} (the key 'pooling')."
            )
        has_target = np.isfinite(list(measured.values())).any(axis=0)
        learned = np.isin(roles, [Role.TRAIN, Role.VALIDATION]) & has_target
        recency = None
        if options.follow_drift:
            recency = Recency.of(table.time[learned])
            notes.append(
                "The models know how recent each row is, and take the last quarter that they have learned to go on "
                "(the key 'follow_drift')."
            )
        units = dict.fromkeys(targets, 1.0)
        if len(targets) > 1:
            units = {name: float(np.nanstd(values[train])) or 1.0 for name, values in measured.items()}
        task = cls(
            targets=targets,
            inputs=inputs,
            history=history if any(kind.uses_history for kind in models) else 1,
            units=units,
            cycles=cycles,
            ranges={
                name: Range.of(values[learned], options.is_signed(name), table.variables[name].unit)
                for name, values in ({name: table.values(name) for name in inputs} | measured).items()
            },
            recency=recency,
            pool=pool,
        )
        return FittedTask(task, sets, list(dict.fromkeys(notes)), findings)

    @property
    def pools_by_site(self) -> bool:
        return self.pool is not None

    def stand_ins(self, table: Table) -> list[Self]:
        if not self.pool:
            return [self]
        new = [name for name in table.series if name not in self.pool.series]
        if not new:
            return [self]
        donors = [self.pool.donors(table, name) for name in new]
        return [
            self.model_copy(update={"donors": dict(zip(new, turn, strict=True))})
            for turn in zip(*donors, strict=True)
        ]

    def samples(self, table: Table, site: Site) -> Samples:
        inputs, suspect, beyond = self._screened(table.matrix(self.inputs))
        context, centre, scale, new = self._sites(table)
        times = [calendar_waves(table.time, self.cycles)]
        if self.recency:
            times.append(self.recency.column(table.time))
        values = np.hstack([inputs, *times, context], dtype=np.float32)
        seconds = table.time.to_numpy().astype("datetime64[s]").astype(int)
        start = seconds[np.arange(len(table)) - table.position] // int(table.step_seconds)
        rows = np.arange(len(table))
        clock = start + table.position
        x = Windows(values, tuple(self.inputs), table.position, rows, self.history, clock)
        y = np.column_stack([table.measured_or_nan(name) for name in self.targets])

        count = len(self.targets)
        missing = np.isnan(inputs).any(axis=1)
        short = table.position < self.history - 1
        flag = flag_codes(suspect, missing, (beyond > FAR) | new, short)
        variable = np.tile(np.arange(count), len(table))
        states = [COMPLETE, MISSING_INPUTS, SHORT_HISTORY]
        stratum = variable * len(states) + np.select([missing, short], [1, 2]).repeat(count)
        part = 1 + is_day(table, site) if table.step_seconds < DAY else np.zeros(len(table), dtype=int)
        units = np.array([self.units[name] for name in self.targets])
        columns = {
            "time": table.time.repeat(count),
            "series": labelled(table.series_codes.repeat(count), table.series),
            "variable": labelled(variable, self.targets),
            "observed": y.ravel(),
            "flag": labelled(flag.repeat(count), FLAGS),
            "whole": ~(missing | short).repeat(count),
            "stratum": labelled(stratum, [f"{t}|{s}" for t in self.targets for s in states]),
            "doubt": (doubt_of(beyond) * np.where(new, AT_A_NEW_SITE, 1)).repeat(count),
            **self._limits(beyond),
            "unit": scale.ravel() if self.pool else units[variable],
            "start": centre.ravel(),
            "stride": scale.ravel(),
            "part": labelled(part.repeat(count), ["", "night", "day"]),
        }
        return Samples(x, (y - centre) / scale, target_rows_of(columns))

    def decode(self, target_rows: pd.DataFrame, output: np.ndarray) -> np.ndarray:
        values = output * target_rows["stride"].to_numpy() + target_rows["start"].to_numpy()
        return super().decode(target_rows, values)

    def roles(self, target_rows: pd.DataFrame, split: Split) -> np.ndarray:
        """A series without training rows has no scale, and takes no part."""
        known = target_rows["series"].isin(self.pool.series) if self.pool else True
        return np.where(known, super().roles(target_rows, split), Role.UNUSED)

    def _sites(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each row: what is known of its series, the targets' centres and scales, and whether it is new."""
        if not self.pool:
            plain = np.zeros((len(table), len(self.targets)))
            return plain[:, :0], plain, plain + 1, np.zeros(len(table), dtype=bool)
        own = pd.Index(self.pool.series).get_indexer(table.frame["series"])
        place = np.where(own < 0, table.frame["series"].map(self.donors).fillna(0).to_numpy(int), own)
        context = self.pool.context().astype(np.float32)[place]
        centres = np.array(self.pool.centres)[place]
        scales = np.array(self.pool.scales)[place]
        return context, centres, scales, own < 0

    def _screened(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inputs as the models get them; the rows with one set aside; how far out each row lies."""
        suspect = np.zeros(len(inputs), dtype=bool)
        beyond = np.zeros(len(inputs))
        for name, column in zip(self.inputs, inputs.T, strict=True):
            if seen := self.ranges.get(name):
                impossible = seen.impossible(column)
                suspect |= impossible
                column[impossible] = np.nan
                beyond = np.maximum(beyond, excess(column, seen.low, seen.high))
                column[:] = within_reach(column, seen.low, seen.high)
        return inputs, suspect, beyond

    def _limits(self, beyond: np.ndarray) -> dict[str, np.ndarray]:
        each = [self.ranges.get(name, UNBOUNDED).limits(beyond) for name in self.targets]
        return {name: np.column_stack([limits[name] for limits in each]).ravel() for name in each[0]}

    def wanted(self, table: Table, samples: Samples) -> np.ndarray:
        given = np.flatnonzero(table.rows >= 0)
        return given[np.argsort(table.rows[given], kind="stable")]
