"""The console's pages put together, with what holds for every request and response."""

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from db.errors import RecordError
from node import monitoring
from node.console.pages import account, audit, chain, explanations, findings, models, overview, queues, routes, studies
from node.console.rendering import render
from node.context import Node
from node.errors import NodeError

MAX_FORM_BYTES = 100_000
HEADERS = {
    # No page has a script, so none that slipped into one could run.
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none';"
        " base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


def create_app(node: Node) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.node = node
    app.state.check = chain.Check()
    for pages in (account, overview, studies, findings, explanations, queues, routes, models, audit, chain):
        app.include_router(pages.router)
    app.include_router(monitoring.router(node))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.middleware("http")(_guard)
    for kind in (HTTPException, RequestValidationError, NodeError, RecordError, OperationalError):
        app.add_exception_handler(kind, _explain)
    return app


async def _guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MAX_FORM_BYTES:
        return PlainTextResponse(f"A form must state its length, of {MAX_FORM_BYTES} bytes at most.", 413)
    response = await respond(request)
    response.headers.update(HEADERS)
    # Nothing about a patient stays on a shared workstation's disk, and every view reaches the audit trail.
    response.headers["Cache-Control"] = "max-age=600" if request.url.path.startswith("/static/") else "no-store"
    return response


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
        if status == 303:
            return Response(status_code=status, headers=error.headers)
    elif isinstance(error, RequestValidationError):
        status, message = 400, f"The address has a wrong {error.errors()[0]['loc'][-1]}."
    elif isinstance(error, OperationalError):
        log.error("The console can't use the database: %s", error.orig)
        status, message = 503, "The database doesn't answer. Try again in a moment."
    else:
        status, message = 409, str(error)
    return render(
        request, "error.html", status, message="There is no such page." if message == "Not Found" else message
    )
