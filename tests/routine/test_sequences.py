"""Any sequence of commands on one store and a few folders, with kills, outages and two commands at once.

FLUXML_SEQUENCES sets how many sequences are drawn, and FLUXML_SEQUENCE_SEED which.
"""

import json
import os
import re
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import fluxml
from fluxml.data.simulated.tower import simulate
from fluxml.system.folders import files_in, state_folder
from fluxml.system.replacing import run_files
from fluxml.system.result_folder import mend
from fluxml.tracking import outbox
from fluxml.tracking.filler_folder import load_filler
from fluxml.tracking.store import connect
from tests.routine.commands import command, start
from tests.tracking.faults import passed, served_store

SEQUENCES = int(os.environ.get("FLUXML_SEQUENCES", 3))
SEED = int(os.environ.get("FLUXML_SEQUENCE_SEED", 0))
STEPS = 25 if "FLUXML_SEQUENCES" in os.environ else 10
FOLDERS = [".", "one", "two"]
USERS_FILES = ["notes.txt", "figures/map.png"]
INPUTS = {"good": "[LE,H,NETRAD]", "poor": "[SWC]"}
REFUSALS = [
    *("Another run is writing", "Another process is running this sweep", "holds a model", "no challenger"),
    *("no earlier champion", "has not been compared", "was not promoted", "There is no registered model"),
    *("There is no tracking store", "cannot be fetched", "Give newer measurements", "has no champion"),
]


@dataclass(frozen=True)
class Step:
    kind: str
    site: int
    out: str
    inputs: str
    champion: bool
    trials: int


KINDS = [
    *("run", "run", "run", "run --each", "sweep", "gapfill", "gapfill --each", "monitor"),
    *("compare", "promote", "promote --force", "rollback", "sync"),
]
steps = st.builds(
    Step,
    st.sampled_from(KINDS),
    st.sampled_from([0, 0, 0, 1]),
    st.sampled_from(FOLDERS),
    st.sampled_from(list(INPUTS)),
    st.booleans(),
    st.integers(1, 3),
)


class Routine(RuleBasedStateMachine):
    """Each sequence has a folder and two sites of its own. Those that use the server all share it."""

    def __init__(self, server, home, tally):
        super().__init__()
        self.server, self.tally = server, tally
        home.mkdir()
        os.chdir(home)
        os.environ["XDG_STATE_HOME"] = str(home / "state")
        self.sites = [f"X{letter}-{home.name}" for letter in "AB"]
        Path("towers").mkdir()
        for number, site in enumerate(self.sites):
            simulate(days=140, seed=number).tail(20 * 48).to_csv(f"towers/{site}.csv", index=False)
        for folder in FOLDERS:
            for name in USERS_FILES:
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text("mine")
        self.names = [f"{kind}-{site}" for site in self.sites for kind in ("nee", "gapfill-NEE")]
        self.champions, self.results = {}, {folder: {} for folder in FOLDERS}
        self.allowed_versions, self.cut_short, self.by_hand = Counter(), {}, set()
        self.orphans, self.last_steps = [], []
        self.on_server = False

    @initialize(on_server=st.booleans())
    def choose_store(self, on_server):
        self.on_server = on_server
        os.environ["MLFLOW_TRACKING_URI"] = (
            self.server.direct if on_server else f"sqlite:///{Path.cwd()}/mlflow.db"
        )
        self.environment = {"MLFLOW_TRACKING_URI": self.server.proxy} if on_server else {}
        self.environment["FLUXML_TRACKING_WAIT"] = "2"
        self.calmly(Step("run", 0, "one", "good", False, 1))

    @rule(step=steps)
    def calmly(self, step):
        self.finish(self.begin(step))

    @rule()
    def again(self):
        for step in self.last_steps[-1:]:
            self.calmly(step)

    @rule(first=steps, second=steps)
    def at_once(self, first, second):
        self.tally["two at once"] += 1
        self.cut_short.clear()  # which of the two resumes cannot be told
        for started in [self.begin(first), self.begin(second)]:
            self.finish(started)

    @rule(
        step=steps,
        when=st.sampled_from(["time", "move", "request"]),
        share=st.integers(0, 99),
        whole=st.booleans(),
    )
    def killed(self, step, when, share, whole):
        tokens = self.tokens()
        started = self.begin(step, dies_at_move=share // 2 if when == "move" else None)
        if when == "request" and self.on_server:
            requests = count()

            def kill(path):
                if next(requests) == share:
                    self.orphans += started.kill(whole)

            self.server.fault = kill
        elif when != "move":
            started.process.join(share / 25)
            self.orphans += started.kill(whole)
        status = self.finish(started, may_fail=[-9])
        self.server.fault = passed
        if status == -9:
            self.tally["killed"] += 1
            for token in self.tokens() - tokens:
                self.cut_short[tuple(started.words)] = token
        if step.kind in ("rollback", "promote --force"):  # its last request may still be under way
            psutil.wait_procs(self.orphans, 60)

    @rule(step=steps, first=st.integers(0, 80), length=st.sampled_from([3, 12, 10**6]), arrives=st.booleans())
    def in_an_outage(self, step, first, length, arrives):
        with self.outage(first, length, arrives):
            status = self.finish(self.begin(step), may_fail=[1])
        self.tally["left unsent"] += status == 1

    @contextmanager
    def outage(self, first, length, arrives):
        """The server loses some requests, or only their answers. A SQLite store cannot be opened."""
        requests, lock = count(), Path("mlflow.db.lock")
        if self.on_server:
            self.server.fault = lambda path: (503, arrives) if 0 <= next(requests) - first < length else None
        else:
            lock.unlink(missing_ok=True)
            lock.mkdir()
        yield
        self.server.fault = passed
        if lock.is_dir():
            lock.rmdir()

    def begin(self, step, **options):
        site, (kind, *flags) = self.sites[step.site], step.kind.split()
        data = "towers" if "--each" in flags else f"towers/{site}.csv"
        study = [
            "nee",
            "--data",
            data,
            "--set=analyses={}",
            "--set=calendar=false",
            "--set=baselines=[ridge]",
        ]
        study += [f"--set=inputs={INPUTS[step.inputs]}", f"--set=registry.champion={step.champion}"]
        out, name = ["--out", step.out], f"nee-{site}"
        words = {
            "run": ["run", *study, "--models=ridge", *out],
            "sweep": ["sweep", *study, "--model=ridge", f"--trials={step.trials}", *out],
            "gapfill": ["gapfill", data, "--ustar=0.2", "--method=ml", "--set=learners=[boosting]", *out],
            "monitor": ["monitor", f"models:/{name}@champion", data, *out],
            "compare": ["models", "compare", name, data],
            "promote": ["models", "promote", name],
            "rollback": ["models", "rollback", name],
            "sync": ["sync"],
        }[kind] + flags
        is_resumed = self.cut_short.get(tuple(words)) in self.tokens()
        self.tally["resumed"] += is_resumed
        if kind in ("run", "sweep", "gapfill") and not is_resumed:
            for each in self.sites if flags else [site]:
                self.allowed_versions[f"{'gapfill-NEE' if kind == 'gapfill' else 'nee'}-{each}"] += 1
        if step.kind in ("rollback", "promote --force"):
            self.by_hand.add(name)
        self.tally[step.kind] += 1
        self.last_steps.append(step)
        return start(*words, **options, **self.environment)

    def finish(self, started, may_fail=()):
        status, printed = started.wait()
        is_refused = status == 2 and any(reason in printed for reason in REFUSALS)
        assert status in (0, *may_fail) or is_refused, (started.words, status, printed)
        assert "Traceback" not in printed and "s3cret" not in printed and "set aside" not in printed, printed
        fault, self.server.fault = self.server.fault, passed
        if not Path("mlflow.db.lock").is_dir():
            for kind, address in re.findall(r"^(Model|Filler|Version) +(\S*/\S+)", printed, re.MULTILINE):
                is_a_filler = kind == "Filler" or address.startswith("models:/gapfill")
                assert (load_filler if is_a_filler else fluxml.load_model)(address)
            for run_id in re.findall(r"^Run .*/runs/(\w+)", printed, re.MULTILINE):
                assert connect().get_run(run_id)
        self.server.fault = fault
        return status

    def tokens(self):
        return {file.read_text() for file in state_folder().glob("fits/*/token")}

    @invariant()
    def each_folder_holds_one_whole_result_and_the_users_files(self):
        self.tally["steps"] += 1
        for folder in map(Path, FOLDERS):
            mend(folder)
            assert all((folder / name).read_text() == "mine" for name in USERS_FILES)
            names = run_files(folder)
            written = {n: (folder / n).stat().st_mtime_ns for n in names if not n.endswith("summary.json")}
            before = self.results[str(folder)]
            assert written == before or (written and not written.items() & before.items())
            self.results[str(folder)] = written
            if folder != Path():
                assert {name for name in files_in(folder) if name[0] != "." and "/." not in name} == {
                    *names,
                    *USERS_FILES,
                }
            for name in [name for name in names if name.endswith("summary.json")]:
                summary = json.loads((folder / name).read_text())
                assert name.replace("summary.json", "report.html") in names
                if address := summary.get("model_uri"):
                    assert (load_filler if "annual" in summary else fluxml.load_model)(address)

    @invariant()
    def nothing_is_registered_twice_and_no_champion_changes_without_cause(self):
        client = connect()
        for name in self.names:
            found = client.search_registered_models(f"name = '{name}'")
            champion = found and client.get_registered_model(name).aliases.get("champion")
            versions = {int(each.version): each for each in client.search_model_versions(f"name = '{name}'")}
            assert len(versions) <= self.allowed_versions[name]
            assert len({each.run_id for each in versions.values()}) == len(versions)
            assert len({each.tags["fluxml.key"] for each in versions.values()}) == len(versions)
            if not champion:
                assert name not in self.champions
                continue
            number, earlier = int(champion), self.champions.get(name, min(versions))
            self.champions[name] = number
            while number != earlier and name not in self.by_hand:
                tags = versions[number].tags
                number = int(tags["fluxml.compared_with"])
                assert tags["fluxml.worse"] == "False"
                assert float(tags["test_rmse"]) <= 1.011 * float(versions[number].tags["test_rmse"])
                self.tally["promoted by a comparison"] += 1
        self.by_hand.clear()

    def teardown(self):
        """Whatever has happened, one `sync` leaves nothing waiting and nothing running."""
        psutil.wait_procs(self.orphans, 60)
        self.server.fault = passed
        if not self.last_steps:
            return
        command("sync", **self.environment)
        assert not outbox.waiting() and "Note" not in command(
            "models", "list", self.names[0], **self.environment
        )
        client = connect()
        experiments = [each.experiment_id for each in client.search_experiments()]
        assert not client.search_runs(experiments, "status = 'RUNNING'")


def play_a_kill_and_two_at_once(routine):
    """A few drawn sequences may happen to hold neither."""
    each = Step("run --each", 0, "two", "poor", True, 1)
    moves = [
        lambda: routine.choose_store(on_server=False),
        lambda: routine.killed(each, when="move", share=20, whole=True),
        routine.again,
        lambda: routine.at_once(
            Step("run", 0, "one", "good", True, 1), Step("sweep", 0, ".", "poor", True, 2)
        ),
    ]
    for move in moves:
        move()
        routine.each_folder_holds_one_whole_result_and_the_users_files()
        routine.nothing_is_registered_twice_and_no_champion_changes_without_cause()
    routine.teardown()


def test_any_sequence_of_commands_leaves_the_store_and_the_folders_in_order(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # so that it is restored
    numbers, tally = count(), Counter()
    drawn = settings(
        max_examples=SEQUENCES,
        stateful_step_count=STEPS,
        phases=[Phase.generate],
        derandomize=False,
        suppress_health_check=list(HealthCheck),
    )
    with served_store(tmp_path) as server:

        @seed(SEED)
        def machine():
            return Routine(server, tmp_path / f"{next(numbers):03}", tally)

        try:
            play_a_kill_and_two_at_once(machine())
            run_state_machine_as_test(machine, settings=drawn)
        finally:
            print(dict(tally))
    assert tally["steps"] >= 2 * STEPS and tally["killed"] and tally["two at once"]
