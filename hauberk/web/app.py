"""The HTTP side of `hauberk serve`: the console, the API and the doors that speak HTTP."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import OperationalError

from gateway.credentials import Guard
from gateway.store.audit import Audit
from gateway.store.tokens import Tokens
from hauberk.admin import digest
from hauberk.admin.hops import Hops
from hauberk.admin.sparring import Sparring
from hauberk.jobs.scheduling import new_scheduler, unless_down
from hauberk.serving.services import Services
from hauberk.web import api, errors, monitoring, pages, rspamd, sms
from hauberk.web.headers import SafetyHeaders

_SMALL_REQUEST = 256 * 1024
_WELCOME = """\
Sign in to the console{place} with this admin token:

    {token}

It is shown this once. If it is lost, `hauberk tokens create` makes another."""


def create_app(services: Services, address: str = "") -> FastAPI:
    site = services.site
    settings = site.settings

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        token = None
        # A shared store may be down. It then had its token at an earlier start.
        with suppress(OperationalError):
            token = await asyncio.to_thread(Tokens(site.database).create_first)
        if token:
            # Not in the log, which is shipped to places that a secret should not reach.
            is_tcp = address and not address.startswith("unix:")
            # A browser cannot open the address that means every address.
            host = re.sub(r"^(0\.0\.0\.0|\[::\]):", "localhost:", address)
            place = f" at http://{host}/" if is_tcp else ""
            print(_WELCOME.format(place=place, token=token), flush=True)
        chores = new_scheduler()
        now = datetime.now(UTC)
        chores.add_job(
            unless_down(digest.send_if_due), "interval", [site], seconds=15, next_run_time=now
        )
        chores.add_job(
            unless_down(Audit(site.database).prune),
            "interval",
            [settings.console.audit_days],
            hours=1,
        )
        chores.start()
        yield
        chores.shutdown(wait=False)

    app = FastAPI(
        title="Hauberk",
        version=version("hauberk"),
        # The built-in pages would need no credential, and would load scripts from elsewhere.
        openapi_url=None,
        lifespan=lifespan,
        max_body_size=_SMALL_REQUEST,
    )
    app.state.services = services
    app.state.guard = Guard(site.database)
    app.state.hops = Hops(settings.smtp, services.instance)
    app.state.sparring = Sparring(site)
    app.add_middleware(SafetyHeaders)
    errors.install(app)

    one_message = settings.limits.size + _SMALL_REQUEST
    for router in (rspamd.router, sms.router, *api.TAKE_A_MESSAGE, *pages.TAKE_A_MESSAGE):
        app.include_router(router, max_body_size=one_message)
    for router in (*api.TAKE_UPLOADS, *pages.TAKE_UPLOADS):
        app.include_router(router, max_body_size=settings.console.upload_size)
    for router in (monitoring.router, *api.ROUTERS, *pages.ROUTERS):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    return app
