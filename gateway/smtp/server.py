"""What the sessions of one worker share, and the life of its listener."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from ipaddress import ip_network
from typing import Any

from gateway.addresses import within
from gateway.delivery.router import Router
from gateway.pipeline import Pipeline
from gateway.reply import Reply
from gateway.smtp.certificate import Certificate
from gateway.smtp.connection import GuardedSMTP
from gateway.smtp.session import Session
from gateway.smtp.settings import SmtpSettings
from gateway.smtp.splitting import Splitter

MEMORY_BUDGET = 256 * 1024 * 1024  # for the messages that one worker is receiving
_SMALL_MESSAGE = 256 * 1024
_MOST_FORWARDERS = 1000


class Relay:
    def __init__(
        self,
        settings: SmtpSettings,
        pipeline: Pipeline,
        router: Router,
        splitter: Splitter,
        size_limit: int,
        instance: str,
    ) -> None:
        self.settings = settings
        self.pipeline = pipeline
        self.router = router
        self.splitter = splitter
        self.size_limit = size_limit
        self.instance = instance
        self.certificate = settings.certificate and Certificate(settings.certificate, settings.key)
        self.closing = False
        self.queueing_forwarders: set[str] = set()  # by their HELO names
        self._sessions: set[Session] = set()
        self._admitted: dict[GuardedSMTP, str] = {}
        self._per_client: Counter[str] = Counter()
        self._deliveries: set[asyncio.Task[Reply]] = set()

    def protocol(self) -> Session:
        session = Session(self)
        self._sessions.add(session)
        return session

    @property
    def is_busy(self) -> bool:
        return bool(self._sessions or self._deliveries or self.splitter.tidying)

    @property
    def is_delivering(self) -> bool:
        """Whether the next hop may have a message whose sender has not been told."""
        return bool(self._deliveries)

    @property
    def buffered(self) -> int:
        """The bytes of all messages in progress."""
        return sum(each.buffered for each in self._sessions)

    def wind_down(self) -> None:
        """Send away every client that is between messages. Called until none is left."""
        self.closing = True
        for session in list(self._sessions):
            session.leave_if_idle()

    def admit(self, session: GuardedSMTP) -> str | None:
        """Count a new session in, or say why not."""
        settings, address = self.settings, session.peer_address
        if len(self._admitted) >= settings.max_connections:
            return "4.3.2 Too many connections; try again later"
        is_ours = within((*settings.trusted_networks, *settings.forwarders), address)
        client = _subscriber(address)
        if not is_ours and self._per_client[client] >= settings.max_connections_per_client:
            return "4.7.0 Too many connections from your address"
        self._admitted[session] = client
        self._per_client[client] += 1
        return None

    def has_room_for(self, session: GuardedSMTP) -> bool:
        """Whether this message may grow. A small one always may, and so may one that is alone."""
        if session.buffered < _SMALL_MESSAGE:
            return True
        return self.buffered - session.buffered < MEMORY_BUDGET

    def note_queue(self, forwarder: str) -> None:
        """It has queued its mail, though the settings do not say so."""
        if forwarder and len(self.queueing_forwarders) < _MOST_FORWARDERS:
            self.queueing_forwarders.add(forwarder)

    def leave(self, session: Session) -> None:
        self._sessions.discard(session)
        if (client := self._admitted.pop(session, None)) is not None:
            self._per_client[client] -= 1
            if not self._per_client[client]:
                del self._per_client[client]

    def run_to_its_end(self, delivery: Coroutine[Any, Any, Reply]) -> asyncio.Task[Reply]:
        task = asyncio.create_task(delivery)
        self._deliveries.add(task)
        task.add_done_callback(self._deliveries.discard)
        return task


def _subscriber(address: str) -> str:
    """One IPv6 client has a whole /64 to choose its addresses from."""
    return str(ip_network((address, 64), strict=False)) if ":" in address else address
