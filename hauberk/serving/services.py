"""What every door of one process shares."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from gateway.delivery.router import Router
from gateway.judge import Judge
from gateway.pipeline import Pipeline
from gateway.pipeline.recorder import Recorder
from gateway.policy import Policy
from gateway.smtp.splitting import Splitter
from gateway.store.claims import Claims
from gateway.store.history import History
from gateway.store.hold import Hold
from hauberk.site import Site


@dataclass(frozen=True, slots=True)
class Services:
    site: Site
    judge: Judge
    pipeline: Pipeline
    history: History
    hold: Hold
    router: Router
    splitter: Splitter
    instance: str  # the same in every process of one gateway
    claimant: str  # this process's name for its claims on the hold


@asynccontextmanager
async def open_services(site: Site, instance: str = "unnamed") -> AsyncIterator[Services]:
    settings = site.settings
    history, hold = History(site.database), Hold(site.database)
    async with (
        Judge(site.database, site.reader, settings.judge) as judge,
        Recorder(history, settings.history) as recorder,
    ):
        policy = Policy(settings.policy)
        pipeline = Pipeline(
            judge, policy, recorder, settings.sms_bridges, settings.reader.trusted_hosts
        )
        with (
            closing(Router(settings.smtp, site.state, instance)) as router,
            site.database.backend.own_sign() as sign,
        ):
            name = sign.name
            splitter = Splitter(router, hold, settings.hold, Claims(site.database, name))
            yield Services(site, judge, pipeline, history, hold, router, splitter, instance, name)
