from datetime import UTC, datetime, timedelta

import pytest

from gateway.store.history import History
from hauberk.admin import messages
from tests.support.console import BOB, entry, hold, open_console, site_on
from tests.support.models import mail

pytestmark = pytest.mark.both_engines


@pytest.fixture
def rows(database, monkeypatch):
    monkeypatch.setattr(messages, "_SLICE", 3)
    start = datetime.now(UTC) - timedelta(minutes=30)
    rows = [entry(f"Filler {n}", time=start + timedelta(minutes=n + 1)) for n in range(10)]
    rows[0] = entry("Über 100% 发票", "Eve@Bad.example", ("cat@example.org", BOB), 9.0, start)
    rows[0].message_id, rows[0].author = "<one@bad.example>", "boss@example.org"
    rows[4].channel, rows[5].status = "sms", "deferred"
    History(database).add(rows, {rows[1].id: mail("lottery minutes")})
    return rows


@pytest.mark.parametrize(
    ("terms", "wanted"),
    [
        ({"sender": " EVE@bad.example "}, [0]),
        ({"sender": "<boss@example.org>"}, [0]),
        ({"sender": "bad.ex"}, [0]),
        ({"sender": "cat@example.org"}, []),
        ({"recipient": "cat"}, [0]),
        ({"recipient": BOB, "verdict": "spam"}, [0]),
        ({"subject": "发票"}, [0]),
        ({"subject": "über"}, [0]),
        ({"subject": "%"}, [0]),
        ({"subject": "F_ller"}, []),
        ({"message_id": "one@bad.example"}, [0]),
        ({"message_id": "<one@bad.example>"}, [0]),
        ({"verdict": "tag"}, [0]),
        ({"verdict": "ham", "channel": "sms"}, [4]),
        ({"status": "deferred"}, [5]),
        ({"recipient": BOB, "sender": "ann", "channel": "mail"}, [9, 8, 7, 6, 5, 3, 2, 1]),
        ({"verdict": "deliver", "subject": "filler 1"}, [1]),
        ({"message_id": "<>"}, []),
    ],
)
def test_a_search_finds_just_what_matches(database, rows, terms, wanted):
    found = messages.search(site_on(database), messages.Search(**terms))
    assert [each.id for each in found.messages] == [rows[n].id for n in wanted]
    assert found.older is None


@pytest.mark.parametrize(("limit", "seconds"), [(4, 60), (5, 60), (50, 0), (2, 0)])
def test_paging_gives_every_message_once(database, rows, limit, seconds):
    seen, before = [], ""
    while before is not None:
        page = messages.search(
            site_on(database), messages.Search(limit=limit, before=before), seconds
        )
        seen, before = seen + [each.id for each in page.messages], page.older
    assert seen == [each.id for each in reversed(rows)]


async def test_a_search_that_ran_out_of_time_does_not_claim_there_is_nothing(
    console, rows, monkeypatch
):
    monkeypatch.setattr(messages, "PAGE_SECONDS", 0)
    page = await (await console.browser()).get("/messages?subject=发票")
    assert "Go on searching" in page.text
    assert len((await console.get("/messages", subject="发票"))["messages"]) == 1


async def test_a_kept_body_can_be_corrected_and_another_says_why_not(console, rows):
    assert await console.post(f"/messages/{rows[1].id}/label", spam=False) == {"change": "added"}
    [label] = (await console.get("/labels"))["labels"]
    assert (label["spam"], label["correction"]) == (False, True)
    response = await console.api.post(f"/v1/messages/{rows[2].id}/label", json={"spam": True})
    assert "history.body_days" in response.json()["error"]


async def test_the_read_role_sees_no_body(console, database):
    copy = hold(database, body="a private matter")
    for role, sees in ("read", False), ("admin", True):
        browser = await console.browser(role)
        for path in (f"/messages/{copy.history_id}", f"/quarantine/{copy.id}"):
            assert ("a private matter" in (await browser.get(path)).text) == sees


async def test_traffic_adds_up_by_period_and_channel(console, database, rows):
    History(database).add([entry(time=datetime.now(UTC) - timedelta(3), latency_ms=900.0)])
    day, week = await console.get("/traffic"), await console.get("/traffic", period="week")
    assert (day["total"], day["actions"], day["p99_ms"]) == (10, {"deliver": 9, "tag": 1}, 4)
    assert (week["total"], week["scores"], week["p99_ms"]) == (11, {"0": 10, "9": 1}, 1024)
    assert (await console.get("/traffic", channel="sms"))["total"] == 1
    assert (await (await console.browser()).get("/?period=month")).status_code == 200


async def test_inspecting_shows_what_was_hidden_and_disguised(console):
    raw = mail("<p>lottery prіze</p><p hidden>agenda</p>", subtype="html")
    found = (await console.api.post("/v1/inspect", content=raw)).json()
    reading = found["reading"]
    assert (found["score"], reading["hidden"].strip()) == (12, "agenda")
    assert reading["parts"][0]["pieces"][0] == {"text": "lottery", "weight": 12}
    assert reading["disguises"] == [{"written": "prіze", "read": "prize", "tricks": ["look-alike"]}]


async def test_text_pasted_without_headers_is_still_read(console):
    browser = await console.browser("read")
    page = await browser.post("/try", data={**browser.csrf, "text": "Note: 你中奖了"})
    assert 'title="+8.00 points">中奖</mark>' in page.text


async def test_scanning_takes_the_message_as_the_body(console):
    scanner = console.program("scan")
    verdict = (await scanner.post("/v1/scan?channel=sms", content="中奖")).json()
    assert (verdict["spam"], verdict["score"], verdict["action"]) == (True, 8, "tag")
    for wrong in ({"content": " "}, {"files": {"file": mail("hello")}}):
        assert (await scanner.post("/v1/scan", **wrong)).status_code == 400


async def test_a_scanned_text_is_never_said_to_be_rejected(database, model):
    async with open_console(database, "policy.reject_at = 6") as console:
        verdict = (await console.api.post("/v1/scan?channel=sms", content="中奖")).json()
    assert verdict["action"] == "quarantine"
