"""Who is asking, and whether they may: the dependencies of every guarded route.

A program sends its token in a header, which no other site can make a browser do. A browser sends
a session cookie, so its changes must also come from our own pages and carry the form's secret.

FastAPI parses a declared body before it runs dependencies. So a route that takes much declares
none, and reads the request itself once the caller is known.
"""

import hmac
from collections.abc import Awaitable, Callable
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from gateway.credentials import Denied, Guard, check_role
from gateway.store.audit import Actor
from gateway.store.tokens import Role, Token, Tokens, digest_of
from hauberk.serving.services import Services
from hauberk.site import Site

SESSION_COOKIE = "hauberk_session"
_BEARER = HTTPBearer(auto_error=False, description="A token from `hauberk tokens create`.")


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _site(request: Request) -> Site:
    return (await _services(request)).site


Shared = Annotated[Services, Depends(_services)]
ThisSite = Annotated[Site, Depends(_site)]


def require(role: Role) -> Callable[..., Awaitable[Actor]]:
    """A dependency that gives the caller, or refuses the request."""

    async def caller(
        request: Request,
        bearer: Annotated[HTTPAuthorizationCredentials | None, Security(_BEARER)],
    ) -> Actor:
        # Rspamd's clients call it Password.
        text = bearer.credentials if bearer else request.headers.get("Password", "")
        if text or SESSION_COOKIE not in request.cookies:
            token, via = await admit(request, text, role), "api"
        else:
            token, via = await _of_session(request, role), "console"
        request.state.token = token
        return Actor(token.name, via, client_of(request))

    return caller


MayScan = Annotated[Actor, Depends(require("scan"))]
MayLearn = Annotated[Actor, Depends(require("learn"))]
MayRead = Annotated[Actor, Depends(require("read"))]
MayAdmin = Annotated[Actor, Depends(require("admin"))]


def may_see_bodies(request: Request) -> bool:
    token: Token = request.state.token
    return token.may("admin")


async def admit(request: Request, text: str, role: Role) -> Token:
    guard: Guard = request.app.state.guard
    return await run_in_threadpool(guard.admit, text, role, client_of(request))


def client_of(request: Request) -> str:
    return request.client.host if request.client else ""


def form_secret(request: Request) -> str:
    return digest_of("form " + request.cookies.get(SESSION_COOKIE, ""))


async def refuse_other_sites(request: Request) -> None:
    """Browsers say where a request comes from: in Sec-Fetch-Site, or else in Origin."""
    if site := request.headers.get("Sec-Fetch-Site"):
        is_ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("Origin")
        is_ours = origin is None or origin.partition("://")[2] == request.headers.get("Host")
    if not is_ours:
        raise Denied(403, "the request came from another site")


def local_path(url: str) -> str:
    """The path and query of a URL, in a form that cannot lead to another host."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "/"
    return "/" + parts.path.lstrip("/\\ ") + (f"?{parts.query}" if parts.query else "")


async def _of_session(request: Request, role: Role) -> Token:
    site = await _site(request)
    token = await run_in_threadpool(
        Tokens(site.database).of_session, request.cookies[SESSION_COOKIE]
    )
    if token is None:
        raise Denied(401, "the session has ended; sign in again")
    request.state.token = token
    check_role(token, role)
    if request.method not in ("GET", "HEAD"):
        await refuse_other_sites(request)
        form = await request.form(max_part_size=site.settings.limits.size)
        if not hmac.compare_digest(
            digest_of(str(form.get("csrf"))), digest_of(form_secret(request))
        ):
            raise Denied(403, "the form is out of date; load the page again")
    return token
