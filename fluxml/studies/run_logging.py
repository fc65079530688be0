"""What a study and each of its models log to MLflow."""

import os
from typing import TYPE_CHECKING, Any

from fluxml.data.splits import Role
from fluxml.data.table import Table
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.results import pooled
from fluxml.evaluation.scoring import ENSEMBLE, Scored, pooled_loss
from fluxml.tracking.events import SWEEP, TRIAL
from fluxml.tracking.runs import Run

if TYPE_CHECKING:  # a plain run needs no Optuna
    from fluxml.evaluation.trials import Trials
    from fluxml.tuning.search import TrialRecord

MOST_COLUMNS = 300  # MLflow limits the length of a dataset's schema


def log_study(run: Run, setup: PreparedStudy) -> None:
    """Settings go under prefixes, as `mlflow run` has logged its own parameters as they were typed."""
    study = setup.study.model_dump(mode="json", exclude={"presets"}, exclude_none=True)
    resolved = {
        "inputs": setup.task.inputs,
        "history": setup.task.history,
        "split": setup.split.model_dump(exclude_defaults=True, exclude={"own"}),
    }
    run.log({"study": study, "resolved": resolved}, tags={"fluxml.simulated": str(setup.table.simulated)})
    log_table(run, setup.source, setup.digest)


def log_table(run: Run, table: Table, digest: str, use: str = "training") -> None:
    """Several files are named by their common folder."""
    source = os.path.commonpath([file.absolute() for file in table.files]) if table.files else ""
    columns = ["time", "series", *table.variables][:MOST_COLUMNS]
    run.log_data(table.name, digest, source=source, columns=columns, rows=len(table), use=use)


def metrics_of(setup: PreparedStudy, scored: Scored) -> dict[str, float]:
    """Scores over all series, as `<split>_<score>`; with several targets or leads, those are appended."""
    objective = setup.study.objective
    names = [*setup.study.scores, "coverage", "width"]
    metrics = {
        f"{role.name.lower()}_objective": pooled_loss(scored.target_rows, scored.fit.mean, objective, role)
        for role in (Role.VALIDATION, Role.TEST)
    }
    for (split, variable, lead), rows in pooled(scored.scores).groupby(["split", "variable", "lead"]):
        suffix = (f".{variable}" if len(setup.task.targets) > 1 else "") + (f".lead{lead}" if lead else "")
        ensemble = rows[rows["repeat"] == ENSEMBLE].iloc[0]
        repeats = rows[rows["repeat"] != ENSEMBLE]
        metrics |= {f"{split}_{name}{suffix}": ensemble[name] for name in names}
        if split == "test" and not suffix:
            for name in setup.study.scores:
                metrics |= {
                    f"test_{name}_repeat_mean": repeats[name].mean(),
                    f"test_{name}_repeat_sd": repeats[name].std(),
                }
    return metrics


def log_candidate(parent: Run, setup: PreparedStudy, scored: Scored) -> None:
    fit = scored.fit
    candidate = scored.fit.candidate
    params = fit.settings | {"random_state": setup.study.seed}
    curves = {
        f"{name}.repeat{repeat}" if repeat else name: curve
        for repeat, each in enumerate(fit.curves)
        for name, curve in each.items()
    }
    tags = {
        "fluxml.node": ",".join(sorted({node for node, _ in fit.places})),
        "fluxml.device": ",".join(sorted({device for _, device in fit.places})),
    }
    with parent.child(candidate.label, fit.seconds, tags) as child:
        child.log(params, metrics_of(setup, scored) | {"seconds": fit.seconds}, curves)
        log_table(child, setup.source, setup.digest)


def log_trial(parent: Run, trials: "Trials", record: "TrialRecord") -> None:
    facts: dict[str, Any] = {**record.facts, "state": record.state}
    seconds = facts.pop("seconds", 0)
    tags = {f"fluxml.{key}": value for key, value in facts.items() if value}
    tags |= {SWEEP: trials.search.id, TRIAL: str(record.number)}
    params = trials.params(record.model, record.point) if record.point else {}
    with parent.child(f"trial {record.number}", seconds, tags) as child:
        metrics = {"validation_objective": record.value, "seconds": seconds}
        child.log(params | {"model": record.model}, metrics, {"validation_loss": record.curve})
        if record.state == "FAIL":
            child.fail()
