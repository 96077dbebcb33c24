import csv
import io
import re

import lxml.html
import pytest

from gateway.learning import learn
from gateway.store.alerts import Alerts
from gateway.store.audit import Actor, Audit
from gateway.store.history import History
from hauberk.admin import digest
from tests.support.commands import hauberk
from tests.support.console import entry, hold, report
from tests.support.models import mail

MARKUP = '"\'></textarea></title><script id="evil">1</script><img id=evil src=//x.example>{{7*7}}'
HOSTILE = f"=1+1;@SUM(1) \x1b[2J\u202e中奖 lottery {MARKUP}"


@pytest.fixture
def pages(console, database, model):
    row = entry(HOSTILE, HOSTILE, (HOSTILE,), 9.0, evidence=[("word", HOSTILE, 1.0)])
    row.reply = row.reason = row.message_id = row.client = HOSTILE
    raw = mail(HOSTILE, MARKUP)
    History(database).add([row], {row.id: raw})
    copy = hold(database, HOSTILE, HOSTILE, HOSTILE, body=HOSTILE)
    learn(database, console.site.reader, raw, "mail", False, HOSTILE, MARKUP)
    learn(database, console.site.reader, HOSTILE.encode(), "sms", False)
    Alerts(database).raise_(MARKUP, HOSTILE)
    Audit(database).record(Actor(HOSTILE, "digest", HOSTILE), "did", HOSTILE)
    link = digest._signer(console.site).sign(copy.id).decode()
    lists = ["/", "/messages", "/quarantine", "/labels", "/labels/sources", "/access/audit"]
    return [*lists, f"/messages/{row.id}", f"/quarantine/{copy.id}", "/labels/1", f"/digest/{link}"]


def assert_inert(response, reveals=True):
    page = lxml.html.fromstring(response.text)
    assert not page.xpath("//*[@id='evil'] | //@style | //@*[starts-with(name(), 'on')]")
    assert [each.get("src") for each in page.iter("script")] == ["/static/console.js"]
    assert all(re.match(r"#|/(?!/)", link) for link in page.xpath("//@href | //@src | //@action"))
    assert "{{7*7}}" in response.text
    assert not (reveals and re.search("[\x1b\u202e]", response.text))


async def test_mail_stays_text_on_every_page(console, pages):
    browser = await console.browser()
    for path in pages:
        response = await browser.get(path)
        assert response.status_code == 200, path
        assert_inert(response)


async def test_what_is_typed_stays_text(console, pages):
    browser = await console.browser()
    for path, name in ("/messages", "subject"), ("/labels", "text"), ("/login", "next"):
        assert_inert(await browser.get(path, params={name: MARKUP}))
    assert_inert(await browser.post("/try", data={**browser.csrf, "text": HOSTILE}), False)
    form = {**browser.csrf, "batch": HOSTILE}
    headers = {"Referer": "http://console.test/models"}
    assert_inert(
        await browser.post("/labels/undo-batch", data=form, headers=headers, follow_redirects=True)
    )


async def test_a_report_is_sandboxed_however_it_is_opened(console, database, model):
    browser, number = await console.browser(), report(database, model.name)
    frame = lxml.html.fromstring((await browser.get(f"/hardening/reports/{number}")).text)
    [iframe] = frame.iter("iframe")
    assert iframe.get("sandbox") == ""
    policy = (await browser.get(iframe.get("src"))).headers["Content-Security-Policy"]
    assert policy.startswith("sandbox; default-src 'none'")


async def test_a_messages_bytes_are_only_ever_a_download(console, pages):
    response = await console.api.get("/v1/labels/1/raw")
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"].startswith("attachment")


async def test_exports_hold_no_formula(console, pages):
    for name in ("messages", "labels", "audit"):
        text = (await console.api.get(f"/v1/{name}.csv")).content.decode("utf-8-sig")
        assert "中奖" in text
        assert "\x1b" not in text
        for delimiter in ",;":
            cells = [c for row in csv.reader(io.StringIO(text), delimiter=delimiter) for c in row]
            assert not any(cell.startswith(("=", "@", "+")) for cell in cells)


async def test_terminals_get_no_control_characters(console, database, pages):
    entry_id, copy_id = (pages[n].rpartition("/")[2] for n in (6, 7))
    for command in (
        ("messages", "search"),
        ("messages", "show", entry_id),
        ("quarantine", "show", copy_id),
        ("labels", "list"),
    ):
        output = hauberk(*command, state=database.state).stdout
        assert "中奖" in output
        assert not re.search("[\x1b\u202e]", output)


@pytest.mark.parametrize(
    "path",
    [
        "/messages?limit=0",
        "/messages?subject=%00",
        "/messages?before=%ff&sender=%25&message_id=<>",
        "/quarantine?offset=99999999999999999999",
        "/labels/99999999999999999999",
        "/labels?offset=500",
        "/hardening/reports/7",
        "/models/compare?a=none",
        "/quarantine/%00%ed%a0%80",
        "/digest/%E4%B8%AD.x.y",
        "/?period=never",
    ],
)
async def test_odd_addresses_get_a_page_and_no_fault(console, path):
    response = await (await console.browser()).get(path)
    assert response.status_code < 500
    assert response.headers["Content-Type"].startswith("text/html")


@pytest.mark.parametrize(
    "body",
    [rb'{"person": "\ud800@a.example"}', rb'{"\ud800": 1}', b"[", b"\xff", b'{"person": "%"}'],
)
async def test_odd_json_gets_a_reason(console, body):
    for path in ("/v1/erase", "/v1/quarantine/release"):
        headers = {"Content-Type": "application/json"}
        response = await console.api.post(path, content=body, headers=headers)
        assert response.status_code in (400, 422)
        assert response.json()["error"]
