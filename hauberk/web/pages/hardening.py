"""Runs and their reports."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from gateway.store.models import Registry
from gateway.store.reports import Reports
from hardening.report.files import outcome
from hauberk.admin import labels, runs
from hauberk.web import charts
from hauberk.web.access import MayAdmin, MayRead, ThisSite
from hauberk.web.exchange import Number
from hauberk.web.rendering import go, go_back, page

router = APIRouter(prefix="/hardening", include_in_schema=False)


@router.get("")
def show(_: MayRead, request: Request, site: ThisSite) -> Response:
    timetable, reports = runs.timetable(site), Reports(site.database).recent()
    return page(
        request,
        "hardening.html",
        timetable=timetable,
        reports=reports,
        trend=charts.trend(reports),
        outcome=outcome,
        settings=site.settings.hardening,
        labels=labels.count(site),
    )


@router.post("")
def start(actor: MayAdmin, site: ThisSite) -> Response:
    runs.start(site, actor)
    return go(
        "/hardening", "Hardening has started. Mail keeps flowing, and you may leave this page"
    )


@router.post("/jobs/{job_id}/cancel")
def cancel(actor: MayAdmin, site: ThisSite, job_id: Number) -> Response:
    runs.cancel(site, actor, job_id)
    return go("/hardening", "Asked the run to stop")


@router.get("/reports/{report_id}")
def report(_: MayRead, request: Request, site: ThisSite, report_id: Number) -> Response:
    found, active = Reports(site.database).get(report_id), Registry(site.database).active_name()
    return page(request, "report.html", report=found, active=active)


@router.post("/reports/{report_id}")
def decide(
    actor: MayAdmin,
    request: Request,
    site: ThisSite,
    report_id: Number,
    action: Annotated[Literal["approve", "refuse"], Form()],
) -> Response:
    decided = (runs.approve if action == "approve" else runs.refuse)(site, actor, report_id)
    return go_back(request, outcome(decided))
