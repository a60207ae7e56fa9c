"""Who may use a server without login: the account that started it, and holders of its secret."""

import hmac
import os
import re
import sys
from urllib.parse import quote, urlencode, urlsplit

from fastapi import HTTPException, Request, Response
from starlette.responses import RedirectResponse

from phylopower_backend import socket_owner
from phylopower_backend.request_headers import bearer, from_own_page
from phylopower_backend.settings import is_loopback

_PARAMETER = "token"
_IN_THIS_PROCESS = "testclient"  # in place of an address, from Starlette's client with no socket
_PROXY_HEADERS = (
    "forwarded",
    "via",
    "x-forwarded-",
    "x-real-ip",
    "x-original-",
    "cf-connecting-ip",
)
_TO_OPEN_IT = (
    "To open it to others, restart it with PHYLOPOWER_LOGIN=required and make an account "
    "with `phylopower create-admin NAME`."
)

NEEDS_SECRET = (
    "This server has no login, and cannot tell that you are the person who started it. "
    "If you are, open the secret link that it printed at start, which ends in ?token=SECRET. "
    f"From a program, send 'Authorization: Bearer SECRET'.\n\n{_TO_OPEN_IT}"
)


def greeting(url: str, secret: str) -> str:
    """What to print at start. Only on Linux does the plain address let anyone in."""
    link = f"{url}/?{urlencode({_PARAMETER: secret})}"
    if sys.platform == "linux":
        return f"If you are asked for the secret link, it is {link}"
    return f"To get in, open this secret link: {link}"


def take_offered_secret(request: Request) -> str | None:
    """It is removed from the request, whose query uvicorn's own access log would show."""
    offered = request.query_params.get(_PARAMETER)
    if offered is not None:
        others = [pair for pair in request.query_params.multi_items() if pair[0] != _PARAMETER]
        request.scope["query_string"] = urlencode(others).encode()
    return offered


def refuse_outsiders(request: Request) -> None:
    if fault := _outsider(request):
        only_here = "This server has no login, so it answers only its own machine"
        raise HTTPException(403, f"{only_here}, and {fault}. {_TO_OPEN_IT}")


def follow_link(request: Request, offered: str, secret: str) -> Response:
    """On to the same page without the secret, which a cookie stands for from now on."""
    path, query = quote(request.scope["path"].lstrip("/")), request.scope["query_string"].decode()
    response = RedirectResponse(f"/{path}?{query}".removesuffix("?"), 303)
    if _same(offered, secret):
        response.set_cookie(_cookie_name(request), _cookie(request, secret), httponly=True)
    return response


def admits(request: Request, secret: str) -> bool:
    return (
        _is_owners(request)
        or _same(bearer(request) or "", secret)
        or _same(request.cookies.get(_cookie_name(request), ""), _cookie(request, secret))
    )


def _is_owners(request: Request) -> bool:
    if _was_passed_on(request):
        return False
    if request.client and request.client.host == _IN_THIS_PROCESS:
        return True
    account = _account(request)
    return account is not None and account == os.geteuid()


def _account(request: Request) -> int | None:
    client, server = request.scope.get("client"), request.scope.get("server")
    return socket_owner.account_of(client, server) if client and server else None


def _was_passed_on(request: Request) -> bool:
    """Whether a proxy passed the request on, as its Referer header shows.

    If the browser says that the request comes from this same site, and yet the Referer has another
    host, then the browser knows this server under that host.
    """
    referer, site = request.headers.get("referer"), request.headers.get("sec-fetch-site")
    if referer is None or site in ("cross-site", "same-site", "none"):
        return False
    return referer.partition("://")[2].partition("/")[0] != request.headers["host"]


def _cookie_name(request: Request) -> str:
    """A browser keeps one set of cookies for all ports, so each server needs a name of its own."""
    return "phylopower-" + "".join(re.findall(r":([0-9]+)$", request.headers["host"]))


def _cookie(request: Request, secret: str) -> str:
    """Browsers send it to every server on this machine, so it is valid for one account only."""
    return hmac.new(secret.encode(), f"account {_account(request)}".encode(), "sha256").hexdigest()


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())


def _outsider(request: Request) -> str | None:
    # Left to its defaults, nginx adds no header; but before 1.29.7 it speaks HTTP/1.0.
    proxied = any(name.startswith(_PROXY_HEADERS) for name in request.headers)
    if proxied or request.scope["http_version"] == "1.0":
        return "this request came through a proxy"
    if not _names_loopback(request.headers.get("host", "")):
        return "this request is for another Host"
    source = socket_owner.address(request.client.host) if request.client else None
    if source is not None and not source.is_loopback:
        return "this request came from another machine"
    is_link = request.method == "GET" and request.headers.get("sec-fetch-mode") == "navigate"
    if from_own_page(request) is False and (not is_link or "origin" in request.headers):
        return "this request came from another Origin"
    return None


def _names_loopback(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
