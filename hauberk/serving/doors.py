"""The protocols that mail workers serve. A new one is an entry in DOORS."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, Protocol

from gateway.errors import HauberkError
from gateway.milter.server import Milter
from gateway.milter.settings import needs_a_way_back
from gateway.smtp.server import Relay
from gateway.spamd.server import Spamd
from hauberk.serving.services import Services
from hauberk.settings import Settings


class Server(Protocol):
    """One worker's side of a door. The worker owns the listening socket."""

    def protocol(self) -> asyncio.BaseProtocol:
        """For one new connection."""

    @property
    def is_busy(self) -> bool:
        """Whether any connection or delivery is still open."""

    def wind_down(self) -> None:
        """Close the connections that are between messages. Called until nothing is busy."""


class Door(NamedTuple):
    address: Callable[[Settings], str | None]  # None when the door is switched off
    server: Callable[[Services], Server]


def _relay(services: Services) -> Relay:
    settings = services.site.settings
    return Relay(
        settings.smtp,
        services.pipeline,
        services.router,
        services.splitter,
        settings.limits.size,
        services.instance,
    )


def _milter_address(settings: Settings) -> str | None:
    if settings.milter.listen and needs_a_way_back(settings.policy) and not settings.smtp.upstream:
        raise HauberkError(
            "with a quarantine or policy.recipients, the milter must be able to hand copies back; "
            "set smtp.upstream to an SMTP port of the mail server"
        )
    return settings.milter.listen


def _milter(services: Services) -> Milter:
    settings = services.site.settings
    return Milter(
        settings.milter, settings.smtp, services.pipeline, services.hold, settings.limits.size
    )


def _spamd(services: Services) -> Spamd:
    site = services.site
    return Spamd(site.settings.spamd, services.pipeline, site.database, site.reader)


DOORS = {
    "smtp": Door(lambda settings: settings.smtp.listen, _relay),
    "milter": Door(_milter_address, _milter),
    "spamd": Door(lambda settings: settings.spamd.listen, _spamd),
}
