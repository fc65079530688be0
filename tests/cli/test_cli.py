import json
from pathlib import Path

from tests.support import fluxml, python


def test_bad_input_is_one_line_with_status_two_and_no_store():
    done = fluxml("run", "nee", "--data", "absent.csv", status=2)
    assert done.stderr.count("\n") == 1
    assert "absent.csv" in done.stderr
    assert not Path("mlflow.db").exists()


def test_inspect_prints_json_without_loading_the_heavy_libraries(tower_file):
    done = python("-X", "importtime", "-m", "fluxml", "inspect", tower_file, "--json")
    found = json.loads(done.stdout)
    assert (found["rows"], found["step_seconds"], found["variables"]["NEE"]["column"]) == (2880, 1800, "FC")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "mlflow", "ray", "sklearn", "matplotlib"}
