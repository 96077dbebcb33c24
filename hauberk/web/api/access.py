"""Tokens and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from gateway.store.audit import Audit, Deed
from gateway.store.tokens import Role, Token, Tokens
from hauberk.admin import tokens
from hauberk.admin.searching import Term
from hauberk.web.access import MayAdmin, ThisSite
from hauberk.web.exchange import csv_file

router = APIRouter(prefix="/v1", tags=["access"])

Limit = Annotated[int, Query(ge=1, le=10_000)]


@router.get("/tokens")
def list_(_: MayAdmin, site: ThisSite) -> list[Token]:
    """Every token, without its text."""
    return Tokens(site.database).list()


@router.post("/tokens", status_code=201)
def create(
    actor: MayAdmin, site: ThisSite, name: Annotated[Term, Body()], role: Annotated[Role, Body()]
) -> tokens.NewToken:
    """Make a token. Its text is in this response and nowhere else."""
    return tokens.create(site, actor, name, role)


@router.delete("/tokens/{id_or_name}")
def revoke(actor: MayAdmin, site: ThisSite, id_or_name: str) -> Token:
    """End a token and its console sessions."""
    return tokens.revoke(site, actor, id_or_name)


@router.get("/audit")
def audit(_: MayAdmin, site: ThisSite, limit: Limit = 50, before: Term = "") -> list[Deed]:
    """Who did what, newest first. `before` is the last id of the page before."""
    return Audit(site.database).recent(limit, before)


@router.get("/audit.csv", response_class=Response)
def export(_: MayAdmin, site: ThisSite, limit: Limit = 50, before: Term = "") -> Response:
    """The same list, for a spreadsheet."""
    return csv_file("audit", Deed, Audit(site.database).recent(limit, before))
