"""What every response gets: safe headers, an id, a line in the log, and an error's one shape."""

import logging
import re
import time

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phylopower_backend import problems
from phylopower_store.tables import new_id

log = logging.getLogger("phylopower_backend.requests")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # a share link must not leak to another site
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class ResponseMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request, start, request_id, status = Request(scope), time.monotonic(), new_id(), 0
        request.state.user = None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in (_HEADERS | {"X-Request-Id": request_id}).items():
                    headers.setdefault(name, value)
                headers.setdefault("Cache-Control", "no-cache" if "etag" in headers else "no-store")
            await send(message)

        try:
            await self.app(scope, receive, send_with_headers)
        except Exception as error:
            if status:
                raise
            await problems.respond(request, error)(scope, receive, send_with_headers)
        finally:
            facts = {
                "request": request_id,
                "status": status,
                "ms": round(1000 * (time.monotonic() - start)),
                "user": request.state.user and request.state.user.name,
                "client": request.client and request.client.host,
            }
            log.info("%s %s", request.method, _without_secrets(scope["path"]), extra=facts)


def _without_secrets(path: str) -> str:
    return re.sub(r"(/invite/|/shared/\w+/)[^/]+", r"\1…", path)
