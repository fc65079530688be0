"""A PostgreSQL server for the tests."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import free_port, lacking, wait_until

PASSWORD = "only-for-these-tests"
_server = {}


@pytest.fixture(scope="session")
def postgres():
    """The URL, without a database, of a PostgreSQL server on loopback that lasts for the session."""
    psycopg = pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        lacking("PostgreSQL's initdb is not installed")
    programs, port = Path(found).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        create = "-D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync"
        subprocess.run([programs / "initdb", *create.split()], check=True, **options)
        start = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}"

        def ready():
            assert _server["process"].poll() is None, "PostgreSQL ended"
            try:
                psycopg.connect(f"{url}/postgres").close()
            except psycopg.OperationalError:
                return False
            return True

        def launch():
            _server["process"] = subprocess.Popen(start, stderr=subprocess.DEVNULL, **options)
            wait_until(ready)

        try:
            _server["launch"] = launch
            launch()
            yield url
        finally:
            _stop(signal.SIGQUIT)


def _stop(sent):
    _server["process"].send_signal(sent)
    _server["process"].wait()


@contextmanager
def restart_postgres():
    """The server is away during the block, and for two seconds more."""
    _stop(signal.SIGINT)
    try:
        yield
        time.sleep(2)
    finally:
        _server["launch"]()


@pytest.fixture
def postgres_database(postgres):
    import psycopg

    with psycopg.connect(f"{postgres}/postgres") as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return f"{postgres}/postgres"
