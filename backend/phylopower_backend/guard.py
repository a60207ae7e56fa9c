"""What every request passes before a route sees it, or its body is read.

All paths are closed but those in `PUBLIC`, so a new route is private unless it is listed.
"""

from functools import cache
from urllib.parse import quote

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.middleware.sessions import SessionMiddleware
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phylopower.report.numbers import megabytes
from phylopower_backend import without_login
from phylopower_backend.request_headers import bearer, from_own_page
from phylopower_backend.services.accounts import SESSION_SECONDS
from phylopower_backend.services.server import Server
from phylopower_store import accounts
from phylopower_store.tables import LOCAL_USER, User

PUBLIC = (
    "/login",
    "/invite",
    "/shared",
    "/static",
    "/api/docs",
    "/api/v1/openapi.json",
    "/api/v1/health",
    "/api/v1/ready",
    "/api/v1/session",
    "/api/v1/invitations",
    "/api/v1/shared",
)
COOKIE = "phylopower"
JSON_BYTES = 4 * 2**20

_ANONYMOUS_BYTES = 2**20
_FORM_OVERHEAD = 2**16
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_LOCAL = User(id=LOCAL_USER, name=LOCAL_USER, admin=True, disabled=False)


def is_public(path: str) -> bool:
    return any(f"{path}/".startswith(f"{each}/") for each in PUBLIC)


class Guard:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self.app, self.server = app, server
        self._with_session = cache(self._session_layer)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        settings = self.server.settings
        if scope["type"] != "http":
            await self.app(scope, receive, send)
        elif settings.login_required:
            tls = scope["scheme"] == "https" or (settings.public_origin or "").startswith("https")
            await self._with_session(tls)(scope, receive, send)
        else:
            await self._admit_without_login(scope, receive, send)

    async def _admit_without_login(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, secret = Request(scope), self.server.secret
        offered = without_login.take_offered_secret(request)
        without_login.refuse_outsiders(request)
        if offered is not None and request.method == "GET":
            await without_login.follow_link(request, offered, secret)(scope, receive, send)
            return
        request.state.user = _LOCAL if without_login.admits(request, secret) else None
        if not (request.state.user or is_public(scope["path"])):
            raise HTTPException(403, without_login.NEEDS_SECRET)
        await self.app(scope, self._capped(request, receive), send)

    def _session_layer(self, tls: bool) -> ASGIApp:
        key = self.server.session_key
        return SessionMiddleware(self._admit, key, COOKIE, SESSION_SECONDS, https_only=tls)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope), scope["path"]
        request.state.user = await self._identify(request)
        if request.state.user or is_public(path):
            await self.app(scope, self._capped(request, receive), send)
        elif request.method == "GET" and not path.startswith("/api/"):
            back = quote(f"{quote(path)}?{request.url.query}".removesuffix("?"))
            await RedirectResponse(f"/login?next={back}", 303)(scope, receive, send)
        else:
            message = "Log in, or send a valid API token as 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    async def _identify(self, request: Request) -> User | None:
        database, secret = self.server.database, request.session.get("secret")
        if (token := bearer(request)) is not None:
            return await run_in_threadpool(accounts.holder, database, "token", token)
        if request.method not in _SAFE_METHODS:
            own = from_own_page(request, self.server.settings.public_origin)
            if own is False or (secret and not own):
                raise HTTPException(
                    403,
                    "A change must come from this server's own pages, as its Origin header "
                    "shows. From a program, use an API token.",
                )
        if secret is None or request.scope["path"].startswith("/static/"):
            return None
        return await run_in_threadpool(accounts.holder, database, "session", secret)

    def _capped(self, request: Request, receive: Receive) -> Receive:
        """Starlette's own cap answers in plain text, and cannot name the limit."""
        most, allowance, setting = JSON_BYTES, 0, ""
        is_form = request.headers.get("content-type", "").startswith("multipart/")
        if request.state.user is None:
            most = _ANONYMOUS_BYTES
        elif is_form and request.scope["path"].startswith("/api/v1/datasets"):
            most, allowance = self.server.limits.upload_bytes, _FORM_OVERHEAD
            setting = " (PHYLOPOWER_MAX_UPLOAD_BYTES)"
        message = f"The request is larger than the limit of {megabytes(most)}{setting}."
        refusal = HTTPException(413, message)
        room = most + allowance
        if int(request.headers.get("content-length", 0)) > room:
            raise refusal

        async def counting() -> Message:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room < 0:
                raise refusal
            return message

        return counting
