import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from fluxml.data.store.database import open_store
from fluxml.station.accounts import add_station
from fluxml.station.server import create_app
from tests.station.feed import PASSWORD, Gateway, serving
from tests.support import free_port, wait_until


@pytest.fixture(scope="session")
def postgres():
    """The URL, without a database, of a PostgreSQL server on loopback that lasts for the session."""
    psycopg = pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("PostgreSQL's initdb is not installed")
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
        process = subprocess.Popen(start, stderr=subprocess.DEVNULL, **options)
        url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}"

        def ready():
            assert process.poll() is None, "PostgreSQL ended"
            try:
                psycopg.connect(f"{url}/postgres").close()
            except psycopg.OperationalError:
                return False
            return True

        try:
            wait_until(ready)
            yield url
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


@pytest.fixture
def postgres_database(postgres):
    import psycopg

    with psycopg.connect(f"{postgres}/postgres") as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return f"{postgres}/postgres"


@pytest.fixture
def sqlite_database(tmp_path):
    return str(tmp_path / "stations.db")


@pytest.fixture
def database(request):
    """An empty database's address: SQLite's, or under the mark `on_both`, PostgreSQL's too."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_database")


@pytest.fixture
def engine(database):
    with open_store(database, create=True) as engine:
        yield engine


@pytest.fixture
def client(engine):
    with serving(create_app(engine, private=False)) as client:
        yield client


@pytest.fixture
def roof(engine, client):
    return Gateway(client, "roof", add_station(engine, "roof"))


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=60_000)
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield driver.chromium.launch(executable_path=program, args=[only_loopback])


@pytest.fixture
def page(browser):
    """A page in a zone far from UTC. The test fails if a script does, or if it asks another host for anything."""
    with browser.new_context(
        timezone_id="Pacific/Auckland", viewport={"width": 1200, "height": 900}
    ) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert faults == []
