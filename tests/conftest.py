import os

# Test processes run side by side, and idle OpenMP threads spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_ALLOW_PICKLE_DESERIALIZATION"] = "false"
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID", "MLFLOW_RUN_ID"):
    os.environ.pop(name, None)

import pytest
from hypothesis import settings

from fluxml.data.simulated.tower import simulate
from tests.postgres import postgres, postgres_database  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, for their fixtures. All that start Ray share one, so only one Ray runs."""
    for item in items:
        starts_ray = item.path.parent.name == "execution" or item.path.name == "test_backend.py"
        item.add_marker(pytest.mark.xdist_group("ray" if starts_ray else item.path.stem))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works, and so keeps its tracking store, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def tower():
    """Sixty simulated spring days, with a file's columns."""
    return simulate(days=170).iloc[110 * 48 :].reset_index(drop=True)


@pytest.fixture
def tower_file(tower, tmp_path):
    tower.to_csv(tmp_path / "XX-Sim.csv", index=False)
    return tmp_path / "XX-Sim.csv"
