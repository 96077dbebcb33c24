"""The overview, and the API's own description."""

from typing import Any, Literal

from fastapi import APIRouter, Request

from gateway.message import Channel
from hauberk.admin.overview import Overview, dismiss_alert
from hauberk.admin.traffic import Period, Traffic, traffic
from hauberk.web.access import MayAdmin, MayRead, ThisSite
from hauberk.web.monitoring import PATIENT_SECONDS, look

router = APIRouter(prefix="/v1", tags=["status"])


@router.get("/status")
async def status(_: MayRead, request: Request, site: ThisSite) -> Overview:
    """The active model, next hops, alerts, the hold and the hardening timetable."""
    return await look(request, site, PATIENT_SECONDS)


@router.get("/traffic")
def traffic_(
    _: MayRead, site: ThisSite, period: Period = "day", channel: Literal["", Channel] = ""
) -> Traffic:
    """Verdicts over time, and the spread of scores and of latency."""
    return traffic(site, period, channel)


@router.delete("/alerts/{key}", status_code=204)
def dismiss(actor: MayAdmin, site: ThisSite, key: str) -> None:
    """Dismiss an alert until its cause raises it again."""
    dismiss_alert(site, actor, key)


@router.get("/openapi.json")
def openapi(_: MayRead, request: Request) -> dict[str, Any]:
    """This description."""
    description: dict[str, Any] = request.app.openapi()
    return description
