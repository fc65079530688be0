"""A real MLflow server that can be stopped, behind a proxy that can lose requests and answers."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from tests.support import free_port, server


def passed(path):
    return None


@dataclass
class Store:
    """`fault(path)` gives None, or a status and whether the request reaches the server all the same."""

    folder: Path
    port: int = field(default_factory=free_port)
    fault: Callable = passed
    running: ExitStack = field(default_factory=ExitStack)
    proxy: str = ""

    @property
    def direct(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        options = f"--backend-store-uri sqlite:///served.db --port {self.port} --workers 1 --uvicorn-opts=--no-access-log"
        command = ["-m", "mlflow", "server", *options.split()]
        plain = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_TRACKING_URI": ""}
        self.running.enter_context(server(command, f"{self.direct}/health", self.folder, **plain))

    def stop(self):
        self.running.close()


@contextmanager
def served_store(folder):
    store, client = Store(folder), httpx.Client(trust_env=False, timeout=60)

    class Proxy(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, arrives = store.fault(self.path) or (None, True)
            content, kind = (
                b"<html>The gateway says no.</html>",
                {"Content-Type": self.headers.get("Content-Type", "")},
            )
            try:
                if arrives:
                    reply = client.request(self.command, store.direct + self.path, content=body, headers=kind)
                    status, content = (status, content) if status else (reply.status_code, reply.content)
            except httpx.TransportError:
                status = 502
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = answer

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy, store.running:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        store.proxy = f"http://me:s3cret@127.0.0.1:{proxy.server_port}"
        store.start()
        yield store
        proxy.shutdown()


def fill(folder):
    """Leave no room on the disk that holds `folder`."""
    with suppress(OSError), (folder / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(os.urandom(4096))
