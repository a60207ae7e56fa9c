"""The web application."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI

from phylopower.version import __version__
from phylopower_backend import api, pages, problems, without_login
from phylopower_backend.guard import Guard
from phylopower_backend.responses import ResponseMiddleware
from phylopower_backend.services.server import Server
from phylopower_backend.settings import Settings

log = logging.getLogger(__name__)

# A request that waits for a large file holds a thread, and the usual 40 would leave polling none.
_THREADS = 500


def create_app(settings: Settings | None = None, url: str | None = None) -> FastAPI:
    """Starting it brings the schema up to date, and starts local workers if there is no broker.

    `url` is where it will be served, for the secret link of a server without login.
    """
    server = Server(settings or Settings.read())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        current_default_thread_limiter().total_tokens = _THREADS
        if not server.settings.login_required:
            greeting = without_login.greeting(url or "http://HOST:PORT", server.secret)
            # Under plain uvicorn, which gives no URL, nothing below a warning is shown.
            log.log(logging.INFO if url else logging.WARNING, "%s", greeting)
        with server.running():
            yield

    app = FastAPI(
        title="phylopower",
        version=__version__,
        summary="Which model do my data support, and could my tree have told the difference?",
        openapi_url=f"{api.PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.state.server = server
    app.add_middleware(Guard, server=server)
    app.add_middleware(ResponseMiddleware)
    for error in problems.EXPECTED:
        app.add_exception_handler(error, problems.respond)
    api.install(app)
    pages.install(app)
    return app
