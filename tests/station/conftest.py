import shutil

import pytest

from fluxml.station.accounts import add_station
from fluxml.station.server import create_app
from fluxml.store.database import open_store
from tests.station.feed import Gateway, serving
from tests.support import lacking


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
        lacking("chromium is not on PATH")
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
