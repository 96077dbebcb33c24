"""Tokens and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from gateway.store.audit import Audit
from gateway.store.tokens import Role, Tokens
from hauberk.admin import tokens
from hauberk.admin.searching import Term
from hauberk.site import Site
from hauberk.web.access import MayAdmin, ThisSite
from hauberk.web.rendering import go, page

router = APIRouter(prefix="/access", include_in_schema=False)

_AUDIT_PAGE = 50


@router.get("")
def list_(_: MayAdmin, request: Request, site: ThisSite) -> Response:
    return _tokens_page(request, site, None)


@router.post("")
def create(
    actor: MayAdmin,
    request: Request,
    site: ThisSite,
    name: Annotated[Term, Form()],
    role: Annotated[Role, Form()],
) -> Response:
    # No redirect, since the secret would have to travel in a cookie or an address.
    return _tokens_page(request, site, tokens.create(site, actor, name, role))


@router.post("/revoke")
def revoke(actor: MayAdmin, site: ThisSite, token_id: Annotated[Term, Form()]) -> Response:
    return go("/access", f'Revoked "{tokens.revoke(site, actor, token_id).name}"')


@router.get("/audit")
def audit(_: MayAdmin, request: Request, site: ThisSite, before: Term = "") -> Response:
    deeds = Audit(site.database).recent(_AUDIT_PAGE + 1, before)
    older = deeds[_AUDIT_PAGE - 1].id if len(deeds) > _AUDIT_PAGE else ""
    return page(request, "audit.html", deeds=deeds[:_AUDIT_PAGE], before=before, older=older)


def _tokens_page(request: Request, site: Site, made: tokens.NewToken | None) -> Response:
    found = sorted(Tokens(site.database).list(), key=lambda each: each.revoked is not None)
    return page(request, "tokens.html", tokens=found, made=made, roles=tokens.ROLE_SUMMARIES)
