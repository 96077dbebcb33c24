import json

import httpx
import pytest
import zstandard

from gateway.store.labels import ADMIN, Labels
from tests.support.gateway import mail
from tests.support.programs import run

pytestmark = pytest.mark.needs("rspamc")

SPAM = mail(b"Cheap viagra")


def rspamc(gateway, message, *options, role="learn"):
    password = ("-P", gateway.token(role)) if role else ()
    address = ("-h", gateway.addresses["http"], "-t", 60)
    result = run("rspamc", *address, *password, *options, stdin=message)
    return (result.stdout + result.stderr).decode()


def post(gateway, content, path="/checkv2", **headers):
    headers["Password"] = gateway.token("learn")
    url = gateway.url + path
    return httpx.post(url, content=content, headers=headers, timeout=60, trust_env=False)


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_rspamc_shows_the_verdict(gateway, options):
    lines = rspamc(gateway, SPAM, *options, role="scan").splitlines()
    assert {"Action: add header", "Spam: true", "Score: 8.00 / 5.00"} <= set(lines)
    assert "Symbol: HAUBERK_SPAM (8.00)[viagra]" in lines
    assert "Spam: false" in rspamc(gateway, mail(), *options)


def test_rspamc_marks_a_message_as_a_filter(gateway):
    assert "X-Spam: yes" in rspamc(gateway, SPAM, "--mime")


@pytest.mark.parametrize(
    ("body", "options", "action"),
    [
        (b"jackpot", "-r bob@example.org", "reject"),
        (b"jackpot", "-r bob@example.org -r postmaster@example.org", "add header"),
        (b"viagra", "-r careful@example.org", "add header"),
        (b"viagra", "-d tagged@example.org", "rewrite subject"),
        (b"viagra", "-r bob@example.org -r tolerant@example.org", "no action"),
        (b"jackpot", "-i 203.0.113.9", "no action"),
        (b"jackpot", "-u ann", "no action"),
        (b"Hello", "-F eve@blocked.example", "reject"),
    ],
)
def test_the_envelope_selects_the_policy(gateway, body, options, action):
    reply = json.loads(rspamc(gateway, mail(body), "--json", *options.split()))
    assert reply["action"] == action
    assert (reply["score"] >= reply["required_score"]) == (action != "no action")
    assert reply.get("subject") == ("[SPAM] Agenda" if action == "rewrite subject" else None)


def test_rspamc_teaches_only_with_a_token_that_may(gateway):
    labels, message = Labels(gateway.database), mail(b"An unwanted offer")
    assert "401" in rspamc(gateway, message, role=None)
    assert "403" in rspamc(gateway, message, "learn_spam", role="scan")
    assert labels.list() == []
    assert "success = true" in rspamc(gateway, message, "-z", "learn_spam")
    assert "success = true" in rspamc(gateway, mail(b"Wanted"), "-d", "cy@example.org", "learn_ham")
    said = [(label.reporter, label.spam) for label in labels.list()]
    assert said == [("cy@example.org", False), (ADMIN, True)]


def test_bad_bodies_are_refused_and_a_bomb_is_past_the_limit(gateway):
    packed = zstandard.compress(SPAM)
    assert post(gateway, SPAM, Compression="zstd").status_code == 400
    assert post(gateway, packed[:-9], Compression="zstd").status_code == 400
    assert post(gateway, packed, Compression="brotli").status_code == 400
    assert post(gateway, b"", File="message.eml").status_code == 400
    assert post(gateway, b"", "/learnspam").status_code == 400
    assert post(gateway, mail(b"kaboom")).status_code >= 500
    reply = post(gateway, zstandard.compress(b"a" * 100_000_000), Compression="zstd").json()
    assert reply["action"] == "reject" and "size" in reply["messages"]["smtp_message"]
