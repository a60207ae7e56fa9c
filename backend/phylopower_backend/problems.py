"""Every error, whatever raised it, in one shape."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from phylopower.analyses.parsing import explain
from phylopower.errors import InputError
from phylopower.schema import Schema
from phylopower_backend.services import datasets
from phylopower_backend.wording import worded
from phylopower_store.accounts import KeyReusedError, RevokedError
from phylopower_store.database import OUTAGES, GoneError, cause, is_full

log = logging.getLogger(__name__)

EXPECTED = (
    InputError,
    RequestValidationError,
    HTTPException,
    GoneError,
    KeyReusedError,
    RevokedError,
    *OUTAGES,
)

_FULL = "The server's disk is full, so nothing was stored. Tell its admin."


class Problem(Schema):
    status: int
    detail: str
    """One message that names the cause."""
    field: str | None
    """The key at fault, dotted if nested."""


def respond(request: Request, error: Exception) -> Response:
    status, detail, field = _describe(error)
    on_page = not request.scope["path"].startswith("/api/")
    if status == 422 and (on_page or request.headers.get("x-wording") == "page"):
        detail = _as_on_a_page(request, detail)
    headers: Mapping[str, str] = getattr(error, "headers", None) or {}
    if status == 503:
        headers = {"Retry-After": "5"}
    if on_page:
        printable = detail.encode(errors="replace").decode()
        page: Response = request.app.state.error_page(request, status, printable)
        page.headers.update(headers)
        return page
    body = json.dumps({"status": status, "detail": detail, "field": field})
    return Response(body, status, headers, "application/json")


def _as_on_a_page(request: Request, detail: str) -> str:
    """A route notes under `analysing` the spec that it was sent, if it has one."""
    spec, data = getattr(request.state, "analysing", {}), None
    if dataset := spec.get("dataset") or request.path_params.get("dataset_id"):
        with suppress(*OUTAGES):
            data = datasets.find_view(request.app.state.server, request.state.user.id, str(dataset))
    return worded(detail, data, str(spec.get("kind")))


def _describe(error: Exception) -> tuple[int, str, str | None]:
    if isinstance(error, RequestValidationError):
        error = _explain(error)
    if isinstance(error, InputError):
        return 422, str(error), error.field
    # An upload's temporary file fails inside the form parser, which wraps the error.
    is_wrapped = isinstance(error, HTTPException) and isinstance(error.__cause__, OSError)
    if is_wrapped or is_full(error):
        log.error("The disk is full: %s", cause(error.__cause__ or error))
        return 507, _FULL, None
    if isinstance(error, HTTPException):
        return error.status_code, error.detail, None
    if isinstance(error, GoneError):
        return 404, "It was deleted a moment ago.", None
    if isinstance(error, KeyReusedError):
        return 409, "This Idempotency-Key was used for a different request.", None
    if isinstance(error, RevokedError):
        return 401, "Access to this account was ended a moment ago, so nothing was changed.", None
    if isinstance(error, OUTAGES):
        log.warning("The database is not available: %s", cause(error))
        return 503, "The database is not available. Try again shortly.", None
    log.error("A request failed", exc_info=error)
    return 500, "This is a fault in phylopower. The server's log has the details.", None


def _explain(error: RequestValidationError) -> InputError:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid" and isinstance(fault["loc"][-1], int):
        place = f"{fault['ctx']['error']} at character {fault['loc'][-1]}"
        return InputError(f"The body is not valid JSON: {place}.")
    if isinstance(fault.get("input"), bytes):
        return InputError("Send the body as JSON, with 'Content-Type: application/json'.")
    if "UploadFile" in fault["msg"]:
        key = fault["loc"][1]
        return InputError(f"Send '{key}' as a file, not as text. With curl: -F {key}=@FILE", key)
    missing = fault["type"] == "missing"
    place = fault["loc"][1:2]  # after "body", "query" and so on
    return explain([{**fault, "loc": place}], {} if missing else dict.fromkeys(place))
