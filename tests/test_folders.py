import json
from pathlib import Path

import pytest

from fluxml.errors import InputError
from fluxml.system.folders import files_in, result_folder
from tests.support import fluxml


def write(out, *names):
    def fill(stage):
        for name in names:
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text("new")

    with result_folder(out, "run") as folder:
        folder.write(fill)
    return folder.path


def visible(folder):
    return [name for name in files_in(Path(folder)) if not name.startswith(".")]


def test_a_folder_holds_one_run_and_the_users_own_files():
    write("k", "scores.csv", "figures/old.png", "model/MLmodel")
    Path("k/notes.txt").touch()
    write("k", "filled.csv", "figures/new.png")
    assert visible("k") == ["figures/new.png", "filled.csv", "notes.txt"] and not Path("k/model").exists()


def test_a_folder_without_a_listing_is_known_by_its_summary():
    Path("k/figures").mkdir(parents=True)
    Path("k/figures/old.png").touch()
    Path("k/summary.json").write_text(json.dumps({"versions": {"fluxml": "0.2.0"}}))
    assert visible(write("k", "scores.csv")) == ["scores.csv"]


def test_a_file_that_no_run_wrote_is_never_replaced():
    Path("scores.csv").write_text("mine")
    with pytest.raises(InputError, match="is no earlier run's"):
        write(".", "scores.csv")
    assert Path("scores.csv").read_text() == "mine"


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
