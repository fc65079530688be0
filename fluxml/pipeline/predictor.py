"""A fitted model with all its preprocessing, from a raw file to predictions with intervals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fluxml.analysis.intervals import BOUNDS, Conformal
from fluxml.data.identity import Identity
from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.io.read import frame_to_table
from fluxml.io.schema import InputSchema
from fluxml.models import registry
from fluxml.models.storage import load_model, save_model
from fluxml.models.threads import thread_limit
from fluxml.pipeline.adaptation import adapted
from fluxml.pipeline.ensemble import Ensemble, Member
from fluxml.pipeline.request import Request
from fluxml.pipeline.saving import Format, Manifest, Saveable
from fluxml.pipeline.scenarios import combined, with_scenario
from fluxml.pipeline.step import Step
from fluxml.pipeline.steps import STEPS
from fluxml.pipeline.target_rows import are_forecasts
from fluxml.pipeline.task import Task
from fluxml.pipeline.tasks import TASKS
from fluxml.pipeline.tasks.forecast import Forecast
from fluxml.pipeline.uncertainty import quantiles, with_prediction

COLUMNS = ["time", "series", "variable", "model", "lead", "predicted", "lower", "upper", "flag"]


def _from_version_1(manifest: Manifest) -> Manifest:
    """Such a model knows neither its site nor its ranges, and one key served both kinds of flag."""
    options = manifest["layout"]["options"]
    options["max_fill_flag"] = options["max_flag"] or 0
    return manifest | {"identity": None, "sites": {}}


@dataclass(frozen=True)
class Predictor(Saveable):
    """The prediction is the weighted sum of the members' means over their repeats."""

    format = Format("model", "predictor", version=2, migrations={1: _from_version_1})

    label: str
    layout: InputSchema
    site: Site
    identity: Identity | None  # where `site` holds; None: everywhere
    sites: dict[str, dict[str, Any]]  # the site table that it was trained with, by series
    steps: dict[str, Step]
    task: Task
    members: list[Member]
    intervals: Conformal
    own_spread: bool  # the intervals scale with what the one member expects of its errors

    def predict_frame(self, raw: pd.DataFrame) -> pd.DataFrame:
        return self.predict_table(frame_to_table(raw, self.layout))

    def with_keys(self, keys: Mapping[str, Any]) -> Self:
        """This predictor for data that differs from its own in the blocks `site`, `data` and `prepare`."""
        if others := sorted(keys.keys() - {"site", "data", "prepare"}):
            raise InputError(
                f"A saved model takes keys under 'site', 'data' and 'prepare', not '{others[0]}'."
            )
        steps = dict(self.steps)
        for name, options in keys.get("prepare", {}).items():
            if name not in steps:
                raise InputError(f"The model has no step called '{name}'.")
            steps[name] = steps[name].changed(options, f"prepare.{name}")
        layout = self.layout.model_copy(
            update={"options": self.layout.options.changed(keys.get("data", {}), "data")}
        )
        if "site" not in keys:
            return replace(self, steps=steps, layout=layout)
        site = Site(utc_offset=self.site.utc_offset).changed(keys["site"], "site")
        return replace(self, steps=steps, layout=layout, site=site, identity=None)

    def site_of(self, table: Table) -> Site:
        """The place that the model was trained at is never taken for another station's."""
        unplaced = Site(utc_offset=self.site.utc_offset)
        return self.site if self.site == unplaced or self.is_at_home(table) else unplaced

    def is_at_home(self, table: Table) -> bool:
        """Whether the table is from the model's own site. A model of version 0.2.0 does not know that, and takes any."""
        return self.identity is None or self.identity.covers(table)

    def predict_table(self, table: Table) -> pd.DataFrame:
        """The `COLUMNS` of a plain prediction."""
        return self.predict(table, Request())[COLUMNS]

    def prepared(self, table: Table) -> Table:
        """The table as the task reads it: after the steps, and with the sites that the model knows."""
        site = self.site_of(table)
        if self.sites:
            table = replace(
                table, sites=table.sites.combine_first(pd.DataFrame.from_dict(self.sites, "index"))
            )
        for step in self.steps.values():
            table = step.apply(table, site)
        return table

    def predict(self, table: Table, request: Request, scenarios: Sequence[Table] = ()) -> pd.DataFrame:
        """The `COLUMNS`, a forecast's `origin`, and what the request adds. A hindcast also has `observed`."""
        with thread_limit(1):
            site = self.site_of(table)
            table = self.prepared(table)
            for name in self.task.needs:
                table.find(name)
            tables = self._under(scenarios, table, request) if scenarios else [table]
            each = [self._rows(one, site, request.since) for one in tables]
            if request.adapt and (earlier := self._since_training(table, site)) is not None:
                each = [adapted(rows, earlier, self.intervals, table.step_seconds) for rows in each]
        outcomes = [(rows, quantiles(self.intervals, rows)) for rows in each]
        rows, draws = combined(outcomes) if scenarios else outcomes[0]
        lower, upper = draws[:, BOUNDS].T
        columns = {
            "time": rows["time"].to_numpy(),
            "series": _texts(rows["series"]),
            "variable": _texts(rows["variable"]),
            "model": self.label,
            "lead": rows["lead"].to_numpy(),
            "predicted": rows["predicted"].to_numpy(),
            "lower": lower,
            "upper": upper,
            "flag": _texts(rows["flag"]),
        }
        forecasts = are_forecasts(rows)
        if forecasts:
            columns["origin"] = rows["origin"].to_numpy()
        columns |= request.answers(rows, draws, table)
        if forecasts and request.since is not None:
            columns["observed"] = rows["observed"].to_numpy()
        return pd.DataFrame(columns)

    def _under(self, scenarios: Sequence[Table], table: Table, request: Request) -> list[Table]:
        if not (isinstance(self.task, Forecast) and self.task.future_inputs):
            raise InputError("Scenarios need a forecast model that was trained with 'future_inputs'.")
        if request.since is not None:
            raise InputError("Scenarios belong to the last origin, so they cannot go with a hindcast.")
        origin = self.task.origin_times(table)[-1]
        return [
            with_scenario(table, self.prepared(one), self.task.future_inputs, origin) for one in scenarios
        ]

    def _since_training(self, table: Table, site: Site) -> pd.DataFrame | None:
        """The forecasts of values that the model has not been fitted to."""
        if not (isinstance(self.task, Forecast) and self.task.fitted_until):
            raise InputError(
                "Only forecasts adapt their intervals, and one saved by fluxml 0.2 must be trained anew."
            )
        until = pd.Timestamp(self.task.fitted_until)
        return self._rows(table, site, until) if self.task.origin_times(table)[-1] > until else None

    def _rows(self, table: Table, site: Site, since: pd.Timestamp | None) -> pd.DataFrame:
        return self.averaged(table, lambda task: task.to_predict(table, site, since))

    def averaged(self, table: Table, samples_of: Callable[[Task], tuple[pd.DataFrame, Any]]) -> pd.DataFrame:
        """`applied` to the target rows and samples of each of the task's stand-ins, as their mean."""
        rows, *others = (self.applied(task, *samples_of(task)) for task in self.task.stand_ins(table))
        if others:
            means = {
                name: np.mean([each[name] for each in (rows, *others)], 0) for name in ("predicted", "scale")
            }
            rows = rows.assign(**means)
        unknown = np.isnan(rows["predicted"].to_numpy())
        return rows[~unknown] if unknown.any() else rows

    def applied(self, task: Task, target_rows: pd.DataFrame, x: Any) -> pd.DataFrame:
        """The target rows of the samples `x`, with the members' prediction and its scale."""
        parts = []
        spreads = []
        for weight, ensemble in self.members:
            output, spread = ensemble.predict_with_spread(x)
            parts.append(weight * task.decode(target_rows, output).mean(axis=0))
            spreads.append(spread)
        return with_prediction(target_rows, np.sum(parts, axis=0), spreads[0] if self.own_spread else None)

    def write_parts(self, folder: Path) -> Manifest:
        members = []
        for number, (weight, ensemble) in enumerate(self.members):
            files = _save_models(ensemble, folder, prefix=str(number))
            members.append(
                {"weight": weight, "model": ensemble.model, "inputs": ensemble.inputs, "files": files}
            )
        return {
            "label": self.label,
            "layout": self.layout.model_dump(mode="json"),
            "site": self.site.model_dump(mode="json"),
            "identity": self.identity and self.identity.model_dump(mode="json"),
            "sites": self.sites,
            "steps": {name: step.model_dump(mode="json") for name, step in self.steps.items()},
            "kind": self.task.kind,
            "task": self.task.stored(),
            "members": members,
            "own_spread": self.own_spread,
            "intervals": self.intervals.model_dump(mode="json"),
        }

    @classmethod
    def read_parts(cls, manifest: Manifest, folder: Path) -> Self:
        task = TASKS[manifest["kind"]].from_stored(manifest["task"])

        def member(entry: dict[str, Any]) -> Member:
            kind = registry(task.family)[entry["model"]]
            repeats = [
                [load_model(kind, cls.required(folder / name)) for name in names] for names in entry["files"]
            ]
            return Member(entry["weight"], Ensemble(entry["model"], tuple(entry["inputs"]), repeats))

        return cls(
            label=manifest["label"],
            layout=InputSchema(**manifest["layout"]),
            site=Site(**manifest["site"]),
            identity=manifest["identity"] and Identity(**manifest["identity"]),
            sites=manifest["sites"],
            steps={name: STEPS[name](**fields) for name, fields in manifest["steps"].items()},
            task=task,
            members=[member(entry) for entry in manifest["members"]],
            intervals=Conformal(**manifest["intervals"]),
            own_spread=manifest["own_spread"],
        )


def _save_models(ensemble: Ensemble, folder: Path, prefix: str) -> list[list[str]]:
    """Returns the files' names, in the shape of the ensemble's repeats."""
    files = []
    for repeat, models in enumerate(ensemble.repeats):
        names = [f"{prefix}-{repeat}-{part}.safetensors" for part in range(len(models))]
        for name, model in zip(names, models, strict=True):
            save_model(model, folder / name)
        files.append(names)
    return files


def _texts(labels: pd.Series) -> Any:
    return labels.cat.categories.array.take(labels.cat.codes.to_numpy())
