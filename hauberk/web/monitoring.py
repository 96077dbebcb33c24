"""Health checks, which need no credential, and metrics, which do."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from hauberk.admin.hops import Hops
from hauberk.admin.metrics import Metrics
from hauberk.admin.overview import Overview, overview
from hauberk.web.access import MayRead, Shared, ThisSite

router = APIRouter(tags=["monitoring"])

PATIENT_SECONDS = 3


async def look(request: Request, site: ThisSite, wait_seconds: float) -> Overview:
    hops: Hops = request.app.state.hops
    return await run_in_threadpool(overview, site, await hops.health(wait_seconds))


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
def readyz(services: Shared) -> dict[str, str]:
    """A model is loaded and the store answers. Otherwise the status is 503."""
    services.site.database.revisions()
    return {"status": "ready", "model": services.judge.model_name}


@router.get("/metrics", response_class=Response)
async def metrics(_: MayRead, request: Request, site: ThisSite) -> Response:
    """Prometheus metrics for all workers together."""
    text = await run_in_threadpool(Metrics(site, await look(request, site, PATIENT_SECONDS)).text)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
