"""What every request passes before a route sees it, or its body is read.

All paths are closed but those in `PUBLIC`, so a new route is private unless it is listed.
"""

from functools import cache
from ipaddress import ip_address
from urllib.parse import quote, urlsplit

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.middleware.sessions import SessionMiddleware
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phylopower.report.numbers import megabytes
from phylopower_backend.services.accounts import SESSION_SECONDS
from phylopower_backend.services.core import Server
from phylopower_backend.settings import is_loopback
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
_PROXY_HEADERS = (
    "forwarded",
    "via",
    "x-forwarded-",
    "x-real-ip",
    "x-original-",
    "cf-connecting-ip",
)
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
            request = Request(scope)
            _require_local(request)
            request.state.user = _LOCAL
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
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        database, secret = self.server.database, request.session.get("secret")
        if scheme.lower() == "bearer":  # which no other site can make a browser send
            return await run_in_threadpool(accounts.holder, database, "token", token.strip())
        if request.method not in _SAFE_METHODS:
            own = _from_own_page(request, self.server.settings.public_origin)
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


def _from_own_page(request: Request, public_origin: str | None = None) -> bool | None:
    """What the browser says, which no page can forge. None if it is not a browser's request."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if site is not None and (origin is None or site != "same-origin"):
        return site in ("same-origin", "none")
    if origin is None:
        return None
    return origin == public_origin or origin.partition("://")[2] == request.headers.get("host")


def _require_local(request: Request) -> None:
    if fault := _outsider(request):
        raise HTTPException(
            403,
            f"This server has no login, so it answers only its own machine, and {fault}. "
            "To open it to others, restart it with PHYLOPOWER_LOGIN=required and make an account "
            "with `phylopower create-admin NAME`.",
        )


def _outsider(request: Request) -> str | None:
    # Left to its defaults, nginx adds no header; but it speaks HTTP/1.0, as no browser does.
    proxied = any(name.startswith(_PROXY_HEADERS) for name in request.headers)
    if proxied or request.scope["http_version"] == "1.0":
        return "this request came through a proxy"
    if not _names_loopback(request.headers.get("host", "")):
        return "this request is for another Host"
    if request.client and _is_remote(request.client.host):
        return "this request came from another"
    is_link = request.method == "GET" and request.headers.get("sec-fetch-mode") == "navigate"
    if _from_own_page(request) is False and (not is_link or "origin" in request.headers):
        return "this request came from another Origin"
    return None


def _names_loopback(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _is_remote(address: str) -> bool:
    try:
        return not ip_address(address).is_loopback
    except ValueError:  # a Unix socket, or a client in this process
        return False
