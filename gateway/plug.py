"""The socket that a mail server plugs into, as the milter and spamd doors share it."""

import asyncio
import contextlib
import logging
import socket
from abc import ABC, abstractmethod
from typing import Self

from pydantic import Field, model_validator

from gateway.addresses import Networks, within
from gateway.endpoint import Address, Endpoint
from gateway.events import log_event
from gateway.section import Section

_PIECE = 1 << 20

log = logging.getLogger(__name__)


class PlugSettings(Section):
    listen: Address | None = Field(
        default=None, description="HOST:PORT or unix:/path. The door is off until this is set."
    )
    clients: Networks = Field(
        default=(), description="The networks that may connect. Needed unless `listen` is local."
    )
    max_connections: int = Field(default=1000, ge=1, description="Clients of one worker.")

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if any(network.prefixlen == 0 for network in self.clients):
            raise ValueError("this protocol has no password, so clients cannot be every address")
        if self.listen and not self.clients and not Endpoint.parse(self.listen).is_local:
            raise ValueError(
                f"this protocol has no password; set clients before listening on {self.listen}"
            )
        return self


class BadRequest(Exception):
    """The client does not speak the protocol."""


class Connection(asyncio.StreamReaderProtocol):
    """`idle` is true while closing it would cut no message short."""

    def __init__(self, plug: "Plug") -> None:
        self.reader = asyncio.StreamReader()
        self.idle = False
        self._tcp: socket.socket | None = None
        super().__init__(self.reader, lambda _, writer: self._start(plug, writer))

    def _start(self, plug: "Plug", writer: asyncio.StreamWriter) -> None:
        self.writer = writer
        peer = writer.get_extra_info("peername")
        self.address: str = peer[0] if isinstance(peer, tuple) else ""
        # A TCP client that has already reset its connection has no peer name at all.
        self.is_unix = isinstance(peer, str | bytes)
        if self.address and hasattr(socket, "TCP_QUICKACK"):
            self._tcp = writer.get_extra_info("socket")
        plug.take(self)

    def data_received(self, data: bytes) -> None:
        # Postfix writes several times before it reads, and Nagle's rule holds each write until the
        # last is acknowledged. With no reply to carry it, our ACK would wait 40 ms. The option
        # wears off, so it is set every time.
        if self._tcp:
            with contextlib.suppress(OSError):
                self._tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        super().data_received(data)

    async def receive(self, seconds: float) -> bytes:
        """What comes next, or nothing at the end. The time also covers sending our last reply."""
        timer = asyncio.get_running_loop().call_later(seconds, self._time_out)
        try:
            await self.writer.drain()
            return await self.reader.read(_PIECE)
        finally:
            timer.cancel()

    def _time_out(self) -> None:
        self.reader.set_exception(TimeoutError())
        self.writer.transport.abort()

    async def finish(self, reply: bytes) -> None:
        """Send a last reply. Closing with input unread would reset the connection and lose it."""
        self.writer.write(reply)
        self.writer.write_eof()
        while await self.reader.read(_PIECE):
            pass
        self.writer.close()
        await self.writer.wait_closed()


class Plug(ABC):
    """One worker's side of a door: admits clients, runs `converse` for each, and drains."""

    def __init__(self, name: str, settings: PlugSettings) -> None:
        self._name = name
        self._admission = settings
        self._open: dict[Connection, asyncio.Task[None]] = {}

    @abstractmethod
    async def converse(self, connection: Connection) -> None: ...

    def protocol(self) -> Connection:
        return Connection(self)

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    def wind_down(self) -> None:
        for connection in self._open:
            if connection.idle:
                connection.writer.close()

    def take(self, connection: Connection) -> None:
        clients = self._admission.clients
        if clients and not connection.is_unix and not within(clients, connection.address):
            self._drop(connection, "not among the clients")
        elif len(self._open) >= self._admission.max_connections:
            self._drop(connection, "too many connections")
        else:
            self._open[connection] = asyncio.create_task(self._run(connection))

    async def _run(self, connection: Connection) -> None:
        try:
            await self.converse(connection)
        except TimeoutError:
            self._drop(connection, "timed out")
        except BadRequest as error:
            self._drop(connection, str(error))
        except Exception:
            # What is raised when the client has gone depends on the event loop.
            if not connection.writer.is_closing():
                log.exception("a %s connection failed", self._name)
        finally:
            connection.writer.transport.abort()
            del self._open[connection]

    def _drop(self, connection: Connection, reason: str) -> None:
        fields = {"door": self._name, "client": connection.address, "reason": reason}
        log_event("connection dropped", logging.WARNING, **fields)
        connection.writer.transport.abort()
