"""The protocols that mail workers serve. A new one is an entry in DOORS."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, Protocol

from gateway.smtp.server import Relay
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


DOORS = {
    "smtp": Door(lambda settings: settings.smtp.listen, _relay),
}
