"""The HTTP side in the test's own event loop, and things to put in its store."""

import re
import tomllib
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import httpx

from gateway.envelope import Envelope
from gateway.store.audit import Actor
from gateway.store.history import Entry, History, new_id
from gateway.store.hold import Copy, Hold
from gateway.store.reports import Reports
from gateway.store.tokens import ROLES, Tokens
from hauberk.serving.services import open_services
from hauberk.settings import Settings
from hauberk.site import Site
from hauberk.web.app import create_app
from tests.support.models import mail

ADMIN = Actor("tester", "cli")
ANN, BOB = "ann@sender.example", "bob@example.org"
DIGEST = '[digest]\nrecipients = ["example.org"]\nurl = "http://console.test"\n'


def site_on(database, config=""):
    return Site(Settings.model_validate(tomllib.loads(config)), database)


class Console:
    def __init__(self, services):
        self.site, self.app = services.site, create_app(services)
        self.tokens = {role: Tokens(self.site.database).create(role, role)[1] for role in ROLES}
        self.api = self.program("admin")

    def client(self, address="192.0.2.1", **headers):
        transport = httpx.ASGITransport(self.app, client=(address, 1))
        return httpx.AsyncClient(
            transport=transport, base_url="http://console.test", headers=headers
        )

    def program(self, role):
        return self.client(Authorization=f"Bearer {self.tokens[role]}")

    async def browser(self, role="admin"):
        """Signed in. Its `csrf` is what a form must carry."""
        client = self.client(Accept="text/html")
        page = await client.post("/login", data={"token": self.tokens[role]}, follow_redirects=True)
        client.csrf = {"csrf": re.search(r'name="csrf" value="(\w+)"', page.text)[1]}
        return client

    async def get(self, path, **parameters):
        return _json(await self.api.get(f"/v1{path}", params=parameters))

    async def post(self, path, **body):
        return _json(await self.api.post(f"/v1{path}", json=body))


def _json(response):
    assert response.is_success, response.text
    return response.json()


@asynccontextmanager
async def open_console(database, config=""):
    async with open_services(site_on(database, config)) as services:
        yield Console(services)


def entry(subject="Hello", sender=ANN, to=(BOB,), score=0.0, time=None, **fields):
    time, action = time or datetime.now(UTC), "tag" if score >= 5 else "deliver"
    usual = {
        "door": "smtp",
        "channel": "mail",
        "client": "192.0.2.9",
        "author": sender,
        "recipients": dict.fromkeys(to, action),
        "message_id": "",
        "size": 100,
        "action": action,
        "reason": "",
        "model": "keyword",
        "latency_ms": 3.0,
        "evidence": [],
        "status": "delivered",
        "reply": "250 2.0.0 OK",
    }
    return Entry(new_id(time), time, sender=sender, subject=subject, score=score, **usual | fields)


def hold(database, subject="You won", sender=ANN, to=BOB, state="quarantined", body="lottery"):
    """A held copy, with its row in the history."""
    row = entry(subject, sender, (to,), 12.0, action="quarantine", status="quarantined")
    copy = Copy(row.id, state, Envelope(sender, (to,)), author=sender, subject=subject, score=12.0)
    History(database).add([row])
    Hold(database).add((mail(body), [copy]))
    return copy


def report(database, incumbent, candidate=None, doubted=(), excerpts=None):
    """What a run stores, without the run. With a candidate, it waits for approval."""
    labels = dict.fromkeys(("ham", "spam", "new", "corrections", "from_users"), 0)
    details = {
        "rules": [],
        "anchor": incumbent,
        "seconds": 1.0,
        "settings": Settings().hardening.model_dump(),
        "labels": labels | {"looking_wrong": list(doubted)},
        "excerpts": {"suspects": excerpts or []},
    }
    return Reports(database).add(
        passed=bool(candidate),
        reasons=["A reason."],
        incumbent=incumbent,
        candidate=candidate,
        headline={"last_label": 0},
        details=details,
        charts={},
    )
