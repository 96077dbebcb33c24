"""The first page."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool

from gateway.message import Channel
from hauberk.admin.overview import dismiss_alert
from hauberk.admin.traffic import Period, traffic
from hauberk.web import charts
from hauberk.web.access import MayAdmin, MayRead, ThisSite
from hauberk.web.monitoring import look
from hauberk.web.rendering import go, page

router = APIRouter(include_in_schema=False)

_HOP_WAIT_SECONDS = 0.1


@router.get("/")
async def show(
    _: MayRead,
    request: Request,
    site: ThisSite,
    period: Period = "day",
    channel: Literal["", Channel] = "",
) -> Response:
    now = await look(request, site, _HOP_WAIT_SECONDS)
    flow = await run_in_threadpool(traffic, site, period, channel)
    return await run_in_threadpool(
        page,
        request,
        "overview.html",
        now=now,
        traffic=flow,
        period=period,
        channel=channel,
        over_time=charts.over_time(flow, period),
        scores=charts.scores(flow),
        latency=charts.latency(flow),
        settings=site.settings,
    )


@router.post("/alerts/dismiss")
def dismiss(actor: MayAdmin, site: ThisSite, key: Annotated[str, Form()]) -> Response:
    dismiss_alert(site, actor, key)
    return go("/", "Dismissed the alert")
