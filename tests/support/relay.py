"""The relay on a thread of the test process, which starts much sooner than `hauberk serve`."""

import asyncio
import contextlib
import dataclasses
import smtplib
import socket
import threading
import tomllib
from concurrent.futures import Future

import uvloop

from gateway.delivery.retries import Retries
from gateway.store.history import History
from gateway.store.hold import Hold
from hauberk.serving.doors import DOORS
from hauberk.serving.services import open_services
from hauberk.settings import Settings
from hauberk.site import Site
from tests.support.clock import StillLoop
from tests.support.waiting import wait_for

SENDER, BOB, CAT = "ann@sender.example", "bob@example.org", "cat@example.org"


class Talk:
    """An SMTP dialogue in raw bytes."""

    def __init__(self, port, source="127.0.0.1", first=b"", hello=True):
        self.socket = socket.create_connection(("127.0.0.1", port), 30, (source, 0))
        # Or a short line would wait for the last one's acknowledgement, and miss a `skip`.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._replies = self.socket.makefile("rb")
        self.socket.sendall(first)
        self.greeting = self.reply()
        if hello and self.greeting.startswith("220"):
            self.offers = {line[4:] for line in self.say("EHLO client.example").split("\n")[1:]}

    def reply(self):
        """The next reply, or "" once the server has closed."""
        lines = []
        with contextlib.suppress(ConnectionResetError):
            while not lines or lines[-1][3:4] == "-":
                lines.append(self._replies.readline().decode().removesuffix("\r\n"))
        return "\n".join(lines)

    def say(self, line):
        self.socket.sendall((line if isinstance(line, bytes) else line.encode()) + b"\r\n")
        return self.reply()

    def begin(self, *recipients, sender=SENDER):
        """MAIL, and the replies to the RCPTs."""
        assert self.say(f"MAIL FROM:<{sender}>").startswith("250")
        return [self.say(f"RCPT TO:<{to}>") for to in recipients or [BOB]]

    def data(self, wire):
        """DATA with these bytes as they are, which end in CRLF, and the end mark."""
        assert self.say("DATA").startswith("354")
        return self.say(wire + b".")

    def send(self, wire, *recipients, sender=SENDER):
        replies = self.begin(*recipients, sender=sender)
        assert all(reply.startswith("250") for reply in replies), replies
        return self.data(wire)

    def start_tls(self, context):
        self.socket = context.wrap_socket(self.socket, server_hostname="localhost")
        self._replies = self.socket.makefile("rb")

    def close(self):
        self._replies.close()
        self.socket.close()


class RunningRelay:
    """With `still_clock`, its timeouts and polls come only by `skip`."""

    def __init__(self, database, config="", upstream=None, key_lookup=None, still_clock=False):
        given = tomllib.loads(config)
        smtp = given.setdefault("smtp", {})
        smtp.setdefault("hostname", "gateway.example")
        if upstream:
            smtp.setdefault("upstream", {})["address"] = upstream
        self.site = Site(Settings.model_validate(given), database)
        self.hold, self.history = Hold(database), History(database)
        self._key_lookup = key_lookup
        self._new_loop = StillLoop if still_clock else uvloop.new_event_loop
        self._talks = []

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=self._live, args=[started], daemon=True)
        self._thread.start()
        self.port = started.result(60)
        return self

    def __exit__(self, *_exception):
        for talk in self._talks:
            talk.close()
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(60)

    def talk(self, **options):
        self._talks.append(Talk(self.port, **options))
        return self._talks[-1]

    def connect(self):
        return smtplib.SMTP("127.0.0.1", self.port, "client.example", timeout=30)

    def entries(self, count=1):
        """The history, oldest first, once it has this many rows."""
        return wait_for(lambda: len(rows := self.history.select()) >= count and rows)[::-1]

    def skip(self, seconds):
        asyncio.run_coroutine_threadsafe(self._loop.skip(seconds), self._loop).result(60)

    def _live(self, started):
        with asyncio.Runner(loop_factory=self._new_loop) as runner:
            runner.run(self._run(started))

    async def _run(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        site = self.site
        async with open_services(site, "this-relay") as services:
            pipeline = dataclasses.replace(services.pipeline, key_lookup=self._key_lookup)
            self.server = DOORS["smtp"].server(dataclasses.replace(services, pipeline=pipeline))
            listener = await self._loop.create_server(self.server.protocol, "127.0.0.1", 0)
            async with Retries(
                site.database, site.settings.hold, services.router, services.claimant
            ):
                started.set_result(listener.sockets[0].getsockname()[1])
                await self._stop.wait()
                listener.close()
