import contextlib
import email
import email.policy
import hmac
import json
import sqlite3
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import quote_from_bytes

import httpx
import pytest
from twilio.request_validator import RequestValidator

from gateway.store.history import History
from gateway.store.hold import Hold, held
from tests.support.next_hop import NextHop
from tests.support.programs import keyword_gateway
from tests.support.waiting import wait_for

SECRET, URL_SECRET = "0123456789abcdef-inbound", "only-the-receiver-knows"
PRESETS = ("custom", "twilio", "kannel", "jasmin", "android-sms-gateway", "sms-to-url")
CHINESE = "恭喜中奖 😀"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        if status == 200:
            self.server.posts.append((self.headers, body))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_arguments):
        pass


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver, NextHop() as hop:
        threading.Thread(target=receiver.serve_forever, args=(0.02,), daemon=True).start()
        hook = f'webhook = "http://127.0.0.1:{receiver.server_port}/{URL_SECRET}"'
        sources = {name: f'preset = "{name}"\n{hook}' for name in PRESETS} | {
            "proxied": f'preset = "twilio"\npublic_url = "https://u:p@sms.example/in#rc=3"\n{hook}',
            "mapped": f'fields = {{ text = "sms.0.body" }}\nacknowledgement = "OK"\n{hook}',
            "signed": f'webhook_secret = "outbound"\n{hook}',
            "mailed": 'preset = "smsforwarder"\nmailbox = "texts@example.org"',
        }
        config = "hold.retry_seconds = 0.05\npolicy.reject_at = 20\n"
        config += "".join(f'[sms.{n}]\nsecret = "{SECRET}"\n{s}\n' for n, s in sources.items())
        folder = tmp_path_factory.mktemp("sms")
        with (
            keyword_gateway(folder, config, upstream=hop.address) as gateway,
            httpx.Client(base_url=f"{gateway.url}/sms/", trust_env=False, timeout=90) as http,
        ):
            hold = Hold(gateway.database)
            yield SimpleNamespace(gateway=gateway, receiver=receiver, hop=hop, http=http, hold=hold)
        receiver.shutdown()


@pytest.fixture
def site(installation):
    installation.receiver.posts, installation.receiver.status = [], 200
    yield installation
    log = json.dumps(installation.gateway.log)
    assert SECRET not in log and URL_SECRET not in log


def forwarded(site, count=1):
    """Every post, once there are this many and the hold has no more."""
    posts = site.receiver.posts
    wait_for(lambda: len(posts) >= count and not site.hold.count(held.c.state == "queued"))
    assert len(posts) == count
    return [json.loads(body) for _, body in posts]


def send(site, text, source="custom", **fields):
    return site.http.post(
        f"{source}?secret={SECRET}", json={"text": text, "from": "+1555", **fields}
    )


def twilio_form():
    sid = f"SM{uuid.uuid4().hex}"
    return {"Body": CHINESE, "From": "+1555", "To": "+1666", "MessageSid": sid, "ToCity": ""}


def signed_as_twilio(url, form, algorithm=None):
    return {"X-Twilio-Signature": RequestValidator(SECRET).compute_signature(url, form, algorithm)}


def test_a_twilio_text_goes_on_once_and_draws_no_reply(site):
    form = twilio_form() | {"NumMedia": "1", "MediaUrl0": "https://media.example/1"}
    headers = signed_as_twilio(f"{site.gateway.url}/sms/twilio", form)
    for _ in range(2):
        reply = site.http.post("twilio", data=form, headers=headers)
        assert reply.headers["Content-Type"].startswith("text/xml")
        assert reply.text.endswith("<Response></Response>")
    [text] = forwarded(site)
    assert (text["text"], text["from"], text["to"]) == (CHINESE, "+1555", "+1666")
    assert (text["spam"], text["score"], text["action"]) == (True, 8, "tag")
    assert text["fields"]["MediaUrl0"] == form["MediaUrl0"]


@pytest.mark.parametrize(
    ("path", "signed_url", "headers"),
    [
        ("proxied?a=b%20c", "https://sms.example/in?a=b%20c", {}),
        ("proxied", "https://sms.example:443/in", {}),
        (
            "twilio",
            "https://sms.example/sms/twilio",
            {"Host": "sms.example:8443", "X-Forwarded-Proto": "https"},
        ),
        (
            "proxied",
            "https://sms.example/in",
            {"X-Twilio-Webhooks-Signature-Settings": "key=k,algorithm=HMAC_SHA256"},
        ),
    ],
)
def test_twilios_signature_holds_behind_a_proxy(site, path, signed_url, headers):
    form, algorithm = twilio_form(), "HMAC_SHA256" if "SHA256" in str(headers) else None
    headers = headers | signed_as_twilio(signed_url, form, algorithm)
    assert site.http.post(path, data=form | {"Body": "x"}, headers=headers).status_code == 403
    assert site.http.post(path, data=form, headers=headers).status_code == 200
    forwarded(site)


def test_twilio_may_use_get(site):
    request = site.http.build_request("GET", "twilio", params=twilio_form())
    request.headers.update(signed_as_twilio(str(request.url), {}))
    assert site.http.send(request).status_code == 200
    assert forwarded(site)[0]["text"] == CHINESE


@pytest.mark.parametrize(
    ("coding", "content", "text"),
    [
        (b"\x08", CHINESE.encode("utf-16-be"), CHINESE),
        (b"\x00", b"\x015 or \x1be6 \x00 caf\x05 \x1b<1\x1b>", "£5 or €6 @ café [1]"),
        (b"\x03", "café".encode("latin-1"), "café"),
        (b"8", "你好".encode("utf-16-be"), "你好"),
    ],
)
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_jasmin_is_acknowledged_and_its_codings_are_read(site, method, coding, content, text):
    form = f"id={uuid.uuid4()}&from=1555&to=1666&origin-connector=c&binary={content.hex()}"
    form += f"&content={quote_from_bytes(content)}&coding={quote_from_bytes(coding)}"
    url = f"jasmin?secret={SECRET}"
    reply = site.http.get(f"{url}&{form}") if method == "GET" else site.http.post(url, content=form)
    assert reply.text == "ACK/Jasmin"
    [post] = forwarded(site)
    assert (post["text"], post["fields"]) == (text, {"origin-connector": "c"})


def test_android_forwarders_sign_their_json(site):
    def post(source, event, stamp=""):
        body = json.dumps(event, ensure_ascii=False).encode()
        signature = hmac.digest(SECRET.encode(), body + stamp.encode(), "sha256").hex()
        headers = {
            "X-Signature": signature,
            "X-Timestamp": stamp,
            "Content-Type": "application/json",
        }
        assert site.http.post(source, content=body + b" ", headers=headers).status_code == 403
        assert site.http.post(source, content=body, headers=headers).status_code == 200

    payload = {"messageId": "same", "message": CHINESE, "phoneNumber": "1555", "simNumber": None}
    for event_id, stamp in (("a", "1"), ("a", "2"), ("b", "3")):
        event = {"event": "sms:received", "id": event_id, "payload": payload}
        post("android-sms-gateway", event, stamp)
    post("android-sms-gateway", {"event": "system:ping", "id": "c", "payload": {}}, "4")
    for _ in range(2):
        post("sms-to-url", {"from": "1555", "text": CHINESE, "sentStamp": 1768556698000})
    assert [(each["from"], each["text"]) for each in forwarded(site, 3)] == [("1555", CHINESE)] * 3


def test_fields_can_be_mapped_and_texts_without_an_id_are_all_kept(site):
    for auth in ({"auth": ("any", SECRET)}, {"headers": {"Authorization": f"Bearer {SECRET}"}}):
        assert site.http.post("mapped", json={"sms": [{"body": "Yes"}]}, **auth).text == "OK"
    assert [(each["text"], each["spam"]) for each in forwarded(site, 2)] == [("Yes", False)] * 2


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("custom", b"text=hi", 403),
        ("custom?secret=", b"text=hi", 403),
        (f"custom?secret={SECRET}%E9", b"text=hi", 403),
        (f"twilio?secret={SECRET}", b"Body=hi", 403),
        (f"nowhere?secret={SECRET}", b"text=hi", 404),
        (f"custom?secret={SECRET}", b"message=hi", 400),
        (f"custom?secret={SECRET}", b'{"text": ', 400),
        (f"custom?secret={SECRET}", b'{"text":' + b"[" * 100_000, 400),
        (f"custom?secret={SECRET}", b"text=hi&charset=zlib", 400),
        (f"jasmin?secret={SECRET}", b"binary=xyz", 400),
        (f"custom?secret={SECRET}", b"text=" + b"a" * 300_000, 413),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_secret_or_a_bad_request_stores_nothing(site, path, body, status):
    before = site.hold.count()
    assert site.http.post(path, content=body).status_code == status
    assert site.hold.count() == before


def test_a_text_reaches_a_mailbox_and_stays_text(site):
    form = {"from": 'Eve\r\nBcc: x@y, "=?utf-8?q?=0A?=" 银行', "content": CHINESE, "timestamp": "1"}
    assert site.http.post("mailed", data=form, auth=("phone", SECRET)).status_code == 200
    [arrival] = site.hop.wait()
    assert (arrival.sender, arrival.recipients) == ("", ["texts@example.org"])
    message = email.message_from_bytes(arrival.content, policy=email.policy.default)
    assert message.get_content().strip() == CHINESE
    assert (message["X-Spam-Flag"], message["Bcc"]) == ("YES", None)
    assert len(message["From"].addresses) == 1 and message["Subject"].endswith("银行")


def test_sure_spam_waits_in_quarantine_until_it_is_released(site):
    assert send(site, "jackpot", "signed").status_code == 200
    [copy] = site.hold.select(held.c.state == "quarantined")
    assert (copy.channel, site.hold.body(copy.id), forwarded(site, 0)) == ("sms", b"jackpot", [])
    site.hold.release([copy.id])
    assert [(each["spam"], each["action"]) for each in forwarded(site)] == [(False, "release")]
    [(headers, body)] = site.receiver.posts
    assert (
        headers["X-Hauberk-Signature"] == "sha256=" + hmac.digest(b"outbound", body, "sha256").hex()
    )


def test_the_history_says_that_a_text_was_delivered(site):
    for number in range(20):
        send(site, f"Text {number}")
    history, ids = History(site.gateway.database), [each["id"] for each in forwarded(site, 20)]
    wait_for(lambda: all((row := history.get(id_)) and row.status == "delivered" for id_ in ids))


def test_a_text_that_cannot_be_judged_still_goes_on(site):
    assert send(site, "kaboom").status_code == 200
    assert [(each["score"], each["spam"]) for each in forwarded(site)] == [(None, False)]


def test_a_text_that_cannot_be_stored_is_not_acknowledged(site):
    with contextlib.closing(sqlite3.connect(site.gateway.database.engine.url.database)) as store:
        store.execute("CREATE TRIGGER full BEFORE INSERT ON held BEGIN SELECT RAISE(FAIL, ''); END")
        assert send(site, "Hello", id="full").status_code == 503
        store.execute("DROP TRIGGER full")
    assert send(site, "Hello", id="full").status_code == 200
    forwarded(site)


def test_an_acknowledged_text_outlives_a_failing_webhook_and_a_restart(site):
    site.receiver.status = 404
    assert send(site, "Hello", id="patient").status_code == 200
    wait_for(lambda: site.hold.count(held.c.state == "queued", held.c.attempts >= 2))
    site.gateway.stop()
    site.receiver.status = 200
    site.gateway.start()
    assert send(site, "Hello", id="patient").status_code == 200
    forwarded(site)
