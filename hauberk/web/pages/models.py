"""The registry."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from gateway.errors import HauberkError
from gateway.store.jobs import Busy
from gateway.store.models import Registry
from gateway.store.reports import Reports
from hauberk.admin import labels, models, runs
from hauberk.admin.catalogue import list_models
from hauberk.web.access import MayAdmin, MayRead, ThisSite
from hauberk.web.rendering import go, page

router = APIRouter(prefix="/models", include_in_schema=False)

Name = Annotated[str, Form()]


@router.get("")
def list_(_: MayRead, request: Request, site: ThisSite) -> Response:
    registry = Registry(site.database)
    return page(
        request,
        "models.html",
        models=list_models(site.database)[::-1],
        activations=registry.history(),
        previous=registry.previous_name(),
        newer_starter=models.newer_starter(site),
        reports={each.candidate: each for each in Reports(site.database).recent()[::-1]},
    )


@router.get("/compare")
def compare(_: MayRead, request: Request, site: ThisSite, a: str = "", b: str = "") -> Response:
    registry = Registry(site.database)
    manifests = {each.name: each for each in registry.manifests()}
    active = registry.active_name()
    b = b or active
    others = (active, registry.previous_name(), *reversed(manifests))
    names = (a or next((each for each in others if each and each != b), b), b)
    if not set(names) <= set(manifests):
        raise HauberkError("one of these models is not stored; it may have been pruned")
    # Figures from different runs rest on different mail, so only a run that had both is used.
    reports = Reports(site.database).recent()
    report = next(
        (each for each in reports if {each.incumbent, each.candidate} == set(names)), None
    )
    return page(
        request,
        "compare.html",
        names=list(manifests)[::-1],
        pair=[manifests[name] for name in names],
        report=report,
        active=active,
    )


@router.post("/activate")
def activate(actor: MayAdmin, site: ThisSite, name: Name) -> Response:
    return go("/models", f"{models.activate(site, actor, name).model} is now active")


@router.post("/rollback")
def rollback(actor: MayAdmin, site: ThisSite, expected: Name) -> Response:
    active = models.rollback(site, actor, expected=expected)
    return go("/models", f"Rolled back: {active.model} is active again")


@router.post("/adopt-starter")
def adopt_starter(actor: MayAdmin, site: ThisSite) -> Response:
    notice = f"{models.adopt_starter(site, actor).model} is now active"
    if labels.count(site):
        with suppress(Busy):
            runs.start(site, actor)
            return go("/hardening", f"{notice}, and this run teaches it your labels")
    return go("/models", notice)
