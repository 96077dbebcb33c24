"""Every failure as a sentence: on a page for a browser, and as {"error": ...} for a program."""

import logging
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gateway.credentials import PAUSE_SECONDS, Denied
from gateway.errors import HauberkError
from gateway.events import log_event
from gateway.message import LimitExceeded
from gateway.store.jobs import Busy
from gateway.store.models import ActiveModelChanged
from hauberk.web.access import local_path
from hauberk.web.rendering import go_back, page

_STATUSES = {Busy: 409, ActiveModelChanged: 409, LimitExceeded: 413}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": str(PAUSE_SECONDS)}}


def install(app: FastAPI) -> None:
    refusals = (HauberkError, HTTPException, RequestValidationError, ClientDisconnect)
    for kind in (*refusals, SQLAlchemyError, OSError):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    status, text = _explain(request, error)
    is_browser = "text/html" in request.headers.get("Accept", "")
    response: Response
    if not is_browser or request.url.path.startswith("/v1/"):
        response = JSONResponse({"error": text}, status)
    elif status == 401:
        is_get = request.method == "GET"
        wanted = local_path(str(request.url) if is_get else request.headers.get("Referer", ""))
        return RedirectResponse("/login?" + urlencode({"next": wanted}), 303)
    elif request.method == "POST" and status in (400, 409, 422) and "Referer" in request.headers:
        return go_back(request, text, failed=True)
    else:
        response = page(request, "error.html", status, title=HTTPStatus(status).phrase, text=text)
    response.headers.update(getattr(error, "headers", None) or _HEADERS.get(status, {}))
    return response


def _explain(request: Request, error: Exception) -> tuple[int, str]:
    if isinstance(error, Denied):
        return error.status, str(error)
    if isinstance(error, HauberkError):
        is_lookup = request.method == "GET" and request.path_params
        return _STATUSES.get(type(error), 404 if is_lookup else 400), str(error)
    if isinstance(error, HTTPException):
        is_unknown = error.detail == HTTPStatus.NOT_FOUND.phrase
        return error.status_code, "there is nothing at this address" if is_unknown else error.detail
    if isinstance(error, RequestValidationError):
        faults = {ascii(each["loc"][:2][-1]).strip("'"): each["msg"] for each in error.errors()}
        return 422, "; ".join(f"{name}: {text}" for name, text in faults.items())
    if isinstance(error, ClientDisconnect):
        return 400, "the request was cut off"
    log_event("the store cannot be used", logging.ERROR, error=str(error))
    return 503, "the store cannot be used just now; the log says why"
