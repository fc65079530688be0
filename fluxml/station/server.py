"""The web application, and running it."""

import logging
import socket
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Template
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError
from starlette.requests import ClientDisconnect

import fluxml
from fluxml.errors import InputError
from fluxml.station.access import readable
from fluxml.station.api import router
from fluxml.station.batch import Refused
from fluxml.store.database import open_store
from fluxml.system.hosts import is_loopback

if TYPE_CHECKING:
    from fluxml.station.model import LiveModel

WEB = Path(__file__).parent / "web"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
log = logging.getLogger(__name__)


def create_app(engine: Engine, model: "LiveModel | None" = None, private: bool = True) -> FastAPI:
    """Unless `private`, a request that is addressed to loopback reads without a token."""
    # FastAPI's own pages of docs load their scripts from the internet.
    app = FastAPI(title="fluxml station feed", version=fluxml.__version__, docs_url=None, redoc_url=None)
    app.state.engine = engine
    app.state.model = model
    app.state.private = private
    app.state.started = datetime.now(UTC).isoformat()
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=WEB / "static"))
    app.middleware("http")(_add_headers)
    for kind in (InputError, RequestValidationError, OperationalError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)

    @app.get("/", include_in_schema=False, dependencies=[Depends(readable)])
    def page() -> FileResponse:
        return FileResponse(WEB / "index.html")

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        template = Template((WEB / "docs.html").read_text(encoding="utf-8"), autoescape=True)
        return HTMLResponse(template.render(app.openapi()))

    return app


def serve(
    database: str,
    host: str = "127.0.0.1",
    port: int = 8000,
    model_uri: str | None = None,
    private: bool = False,
    announce: Callable[[str], None] = print,
) -> None:
    """Run until interrupted. On any address but loopback the server is `private`, whatever is asked."""
    model = None
    if model_uri:
        from fluxml.station.model import LiveModel  # imports mlflow and torch

        model = LiveModel.load(model_uri)
    with _listen(host, port) as listener, open_store(database, create=True) as engine:
        address, port = listener.getsockname()[:2]
        private = private or not is_loopback(address)
        shown = f"[{address}]" if ":" in address else address
        announce(f"Open http://{shown}:{port}/ (Ctrl-C stops it)")
        if private:
            announce("Reading needs a token as the password: 'fluxml station add NAME --reader' prints one.")
        config = uvicorn.Config(create_app(engine, model, private), log_level="warning", ws="none")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as failure:
        raise InputError(
            f"The server cannot listen on {host}, port {port}: {failure.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for its body
    return listener


async def _add_headers(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await call_next(request)
    response.headers.update(HEADERS)
    return response


def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, Refused):
        return JSONResponse({"detail": f"{error} Nothing was stored.", "row": error.row}, error.status)
    if isinstance(error, RequestValidationError):
        faults = (f"'{fault['loc'][-1]}': {fault['msg']}." for fault in error.errors())
        return JSONResponse({"detail": " ".join(faults)}, 422)
    if isinstance(error, OperationalError):
        log.error("The database failed: %s", error.orig)
        return JSONResponse({"detail": "The database failed or is busy. Send the request again."}, 503)
    return JSONResponse({"detail": str(error)}, 422)
