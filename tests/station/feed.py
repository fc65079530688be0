"""What the station tests share."""

import io
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import pandas as pd
import pytest
import uvicorn
from typer.testing import CliRunner

from fluxml.cli import app
from tests.support import free_port, server, wait_until

on_both = pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)


def at(seconds, **values):
    """A reading that is `seconds` into June 2025."""
    return {"time": (pd.Timestamp("2025-06-01") + pd.Timedelta(seconds=seconds)).isoformat(), **values}


def command(*arguments):
    """What `fluxml ARGUMENTS` prints, run in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@dataclass
class Gateway:
    client: httpx.Client
    name: str
    token: str

    def post(self, readings, status=200, **parameters):
        answer = self.client.post(
            "/api/readings", json=readings, params=parameters, headers=bearer(self.token)
        )
        assert answer.status_code == status, answer.text
        return answer.json()

    def replay(self, *arguments):
        return command("station", "replay", "--url", self.client.base_url, "--token", self.token, *arguments)

    def get(self, path, status=200, **parameters):
        answer = self.client.get(f"/api/{path}", params={"station": self.name, **parameters})
        assert answer.status_code == status, answer.text
        return answer

    def download(self, **parameters):
        text = self.get("readings.csv", **parameters).text
        return pd.read_csv(io.StringIO(text))


def connect(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120)


@contextmanager
def serving(application, port=None):
    """A client of `application`, which a thread serves on loopback."""
    port = port or free_port()
    running = uvicorn.Server(uvicorn.Config(application, port=port, log_level="warning", ws="none"))
    thread = threading.Thread(target=running.run)
    thread.start()
    try:
        wait_until(lambda: running.started)
        with connect(port) as client:
            yield client
    finally:
        running.should_exit = True
        thread.join()


@contextmanager
def serve_command(*arguments):
    """The process of `fluxml station serve`, and a client of it."""
    port = free_port()
    words = ["-m", "fluxml", "station", "serve", "--port", port, *arguments]
    with server(words, f"http://127.0.0.1:{port}/docs") as process, connect(port) as client:
        yield process, client
