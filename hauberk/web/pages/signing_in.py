"""A token is exchanged for a session, so that the browser never keeps it."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from gateway.credentials import Denied
from gateway.store.audit import Actor, Audit
from gateway.store.tokens import Tokens
from hauberk.web.access import (
    SESSION_COOKIE,
    MayRead,
    ThisSite,
    admit,
    client_of,
    local_path,
    refuse_other_sites,
)
from hauberk.web.rendering import go, page

router = APIRouter(include_in_schema=False)


@router.get("/login")
def login_form(request: Request, next: str = "/") -> Response:
    return page(request, "login.html", next=next, problem="")


@router.post("/login", dependencies=[Depends(refuse_other_sites)])
async def login(
    request: Request,
    site: ThisSite,
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    try:
        admitted = await admit(request, token, "read")
    except Denied as denied:
        return page(request, "login.html", denied.status, next=next, problem=str(denied))
    lifetime = timedelta(hours=site.settings.console.session_hours)
    secret = await run_in_threadpool(Tokens(site.database).open_session, admitted, lifetime)
    actor = Actor(admitted.name, "console", client_of(request))
    await run_in_threadpool(Audit(site.database).record, actor, "signed in")
    response = RedirectResponse(local_path(next), 303)
    is_https = request.url.scheme == "https" or request.headers.get("Origin", "").startswith(
        "https:"
    )
    response.set_cookie(SESSION_COOKIE, secret, httponly=True, secure=is_https, samesite="lax")
    return response


@router.post("/logout")
def logout(_: MayRead, request: Request, site: ThisSite) -> Response:
    Tokens(site.database).close_session(request.cookies.get(SESSION_COOKIE, ""))
    response = go("/login", "You are signed out")
    response.delete_cookie(SESSION_COOKIE)
    return response
