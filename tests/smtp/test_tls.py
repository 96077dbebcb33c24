import ssl

import pytest
import trustme
from pydantic import ValidationError

from gateway.endpoint import Endpoint
from gateway.smtp.settings import HopSettings
from tests.support.gateway import mail
from tests.support.relay import SENDER
from tests.support.waiting import wait_for


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return authority


@pytest.fixture
def chain(tmp_path, authority):
    issue(authority, tmp_path / "chain.pem")
    return tmp_path / "chain.pem"


def issue(authority, path):
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(path)


def trusting(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(context)
    return context


def serving(authority, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context


def encrypted(relay, authority):
    talk = relay.talk()
    assert talk.say("STARTTLS").startswith("220 2.0.0")
    talk.start_tls(trusting(authority))
    return talk


def test_starttls_can_be_required_and_begins_the_session_anew(start, hop, authority, chain):
    relay = start(hop, f"smtp.certificate = '{chain}'\nsmtp.require_tls = true")
    plain = relay.talk()
    assert "STARTTLS" in plain.offers
    assert plain.say(f"MAIL FROM:<{SENDER}>").startswith("530 5.7.0")
    talk = encrypted(relay, authority)
    assert talk.say(f"MAIL FROM:<{SENDER}>").startswith("503")
    assert "STARTTLS" not in talk.say("EHLO client.example")
    body = (b"x" * 70 + b"\r\n") * 3000
    assert talk.send(mail(body)).startswith("250")
    assert hop.arrivals[0].body == body + b"\r\n"
    assert "with ESMTPS" in hop.arrivals[0].header("Received")


def test_commands_sent_in_the_clear_behind_starttls_are_dropped(start, hop, authority, chain):
    talk = start(hop, f"smtp.certificate = '{chain}'").talk()
    talk.say("STARTTLS\r\nQUIT")
    talk.start_tls(trusting(authority))
    assert talk.say("NOOP").startswith("250")


@pytest.mark.parametrize("handshake", [b"", b"not TLS at all\r\n"])
def test_a_failed_handshake_frees_its_connection(start, hop, chain, handshake):
    relay = start(hop, f"smtp.certificate = '{chain}'\nsmtp.idle_timeout = 0.5", still_clock=True)
    talk = relay.talk()
    talk.say("STARTTLS")
    talk.socket.sendall(handshake)
    relay.skip(0.6)
    wait_for(lambda: not relay.server.is_busy)
    while talk.socket.recv(1000):
        pass


def test_a_renewed_certificate_is_used_and_a_broken_one_is_not(start, hop, authority, chain):
    relay = start(hop, f"smtp.certificate = '{chain}'")
    chain.write_text("half written")
    assert encrypted(relay, authority).say("NOOP").startswith("250")
    successor = trustme.CA()
    issue(successor, chain)
    assert encrypted(relay, successor).say("NOOP").startswith("250")


def onward(tmp_path, tls="starttls", password="secret"):
    return f"""
        [smtp.upstream]
        tls = "{tls}"
        ca_file = '{tmp_path / "ca.pem"}'
        username = "hauberk"
        password = "{password}"
    """


@pytest.mark.parametrize(("tls", "mechanism"), [("starttls", "PLAIN"), ("implicit", "LOGIN")])
def test_the_next_hop_is_verified_and_logged_in_to(
    start, new_hop, authority, tmp_path, tls, mechanism
):
    hop = new_hop(
        tls=serving(authority),
        implicit_tls=tls == "implicit",
        extensions=[f"AUTH {mechanism}"],
        login=("hauberk", "secret"),
    )
    assert start(hop, onward(tmp_path, tls)).talk().send(mail()).startswith("250")
    assert hop.arrivals[0].tls
    (reply,) = start(hop, onward(tmp_path, tls, "wrong")).talk().begin()
    assert reply.startswith("451")
    assert "our login" in reply


@pytest.mark.parametrize("flaw", ["other authority", "other name", "no TLS"])
def test_an_unproven_next_hop_gets_neither_password_nor_mail(
    start, new_hop, authority, tmp_path, flaw
):
    contexts = {
        "other authority": serving(trustme.CA()),
        "other name": serving(authority, "a.test"),
    }
    hop = new_hop(tls=contexts.get(flaw), extensions=["AUTH PLAIN"])
    logins = []
    hop.faults = {"auth": logins.append, "starttls": None if hop.tls else "502 5.5.1 No"}
    assert start(hop, onward(tmp_path)).talk().begin()[0].startswith("451")
    assert not logins


@pytest.mark.parametrize("refusal", [None, "454 4.7.0 No certificate"])
def test_auto_encrypts_if_it_can(start, new_hop, authority, monkeypatch, refusal):
    hop = new_hop(tls=serving(authority, "a.test"))
    hop.faults["starttls"] = refusal
    monkeypatch.setattr(Endpoint, "is_local", property(lambda each: each.port != hop.port))
    body = (b"x" * 70 + b"\r\n") * 20_000
    assert start(hop).talk().send(mail(body)).startswith("250")
    assert (hop.arrivals[0].tls, hop.arrivals[0].body) == (not refusal, body + b"\r\n")


def test_a_password_needs_verified_tls():
    with pytest.raises(ValidationError, match="starttls"):
        HopSettings(address="mx.example.org:25", username="a", password="b")
