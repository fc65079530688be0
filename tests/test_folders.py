import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from fluxml.errors import InputError
from fluxml.system.folders import files_in
from fluxml.system.result_folder import mend, result_folder
from tests.support import fluxml


def write(out, *names, text="new"):
    def fill(stage):
        for name in names:
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)

    with result_folder(out, "run", files=names[:1]) as folder:
        folder.write(fill)
    return folder.path


def visible(folder):
    return [name for name in files_in(Path(folder)) if not name.startswith(".")]


def contents(folder):
    return {name: Path(folder, name).read_text() for name in visible(folder)}


def test_a_folder_holds_one_run_and_the_users_own_files():
    write("k", "scores.csv", "figures/old.png", "model/MLmodel")
    Path("k/notes.txt").touch()
    write("k", "filled.csv", "figures/new.png")
    assert visible("k") == ["figures/new.png", "filled.csv", "notes.txt"] and not Path("k/model").exists()


def test_a_folder_without_a_listing_is_known_by_its_summary():
    Path("k/figures").mkdir(parents=True)
    for name in ("figures/old.png", "figures/mine.png", "report.html", "daily.csv"):
        Path("k", name).touch()
    os.utime("k/figures/mine.png", (0, 0))
    Path("k/summary.json").write_text(json.dumps({"versions": {"fluxml": "0.2.0"}}))
    assert visible(write("k", "scores.csv")) == ["daily.csv", "figures/mine.png", "scores.csv"]


def test_a_file_that_no_run_wrote_is_never_replaced():
    Path("scores.csv").write_text("mine")
    with pytest.raises(InputError, match="is no earlier run's"):
        write(".", "scores.csv")
    assert Path("scores.csv").read_text() == "mine"


def test_a_users_file_that_only_the_results_turn_out_to_need_sends_them_elsewhere():
    write("k", "scores.csv", text="old")
    Path("k/figures").mkdir()
    Path("k/figures/fit.png").write_text("mine")
    elsewhere = write("k", "scores.csv", "figures/fit.png")
    assert contents("k") == {"scores.csv": "old", "figures/fit.png": "mine"}
    assert contents(elsewhere) == {"scores.csv": "new", "figures/fit.png": "new"}


OLD, NEW = ["summary.json", "scores.csv", "figures/a.png"], ["summary.json", "scores.csv", "model/b"]


@pytest.mark.parametrize("failure", ["kill", "interrupt", "error"])
def test_whichever_move_is_cut_short_the_folder_holds_one_whole_run(failure, monkeypatch):
    move, outcomes = Path.replace, set()
    for last in count():
        out, moves = Path(f"k{last}"), count()
        write(out, *OLD, text="old")
        (out / "notes.txt").write_text("mine")

        def failing(source, target):
            if next(moves) == last:  # noqa: B023
                if failure == "kill":
                    shutil.copytree(out, "killed")  # noqa: B023
                else:
                    raise KeyboardInterrupt if failure == "interrupt" else PermissionError(13, "It is locked")
            return move(source, target)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Path, "replace", failing)
            write(out, *NEW)
        if next(moves) <= last:
            break
        if failure == "kill":
            out = Path("killed").rename(f"killed{last}")
            assert not (out / "summary.json").exists() or contents(out).keys() == {*OLD, "notes.txt"}
            mend(out)
        found = contents(out)
        assert found.pop("notes.txt") == "mine"
        assert found in (dict.fromkeys(OLD, "old"), dict.fromkeys(NEW, "new"))
        outcomes.add(found["scores.csv"])
        assert contents(write(out, "filled.csv")).keys() == {"filled.csv", "notes.txt"}
    assert last > len(OLD + NEW) and outcomes == ({"old"} if failure == "error" else {"old", "new"})


def test_runs_of_one_second_get_a_folder_each_and_cannot_share_one():
    assert len({write(None, "scores.csv") for _ in range(3)}) == 3
    with result_folder("k", "run"), pytest.raises(InputError, match="Another run is writing"):
        write("k", "scores.csv")


@pytest.mark.parametrize(
    "command",
    [
        "run nee --data k/predictions.csv --set inputs=[LE] --out k",
        "gapfill k/*.csv --ustar none --out k",
        "run k/settings.yaml --out k",
        "init k --out k/predictions.csv --force",
    ],
)
def test_an_input_is_never_written_over(tower, command):
    write("k", "predictions.csv", "settings.yaml")
    tower.to_csv("k/predictions.csv", index=False)
    before = Path("k/predictions.csv").read_bytes()
    assert "would overwrite the input" in fluxml(*command.split(), status=2).stderr
    assert Path("k/predictions.csv").read_bytes() == before
