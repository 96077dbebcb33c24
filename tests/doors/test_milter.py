"""What Postfix cannot be made to do: old and broken mail servers, retries, limits and a stop."""

import contextlib
import socket
import sqlite3
import struct

import pytest
from pydantic import ValidationError

from gateway.milter.settings import MilterSettings
from gateway.store.hold import Hold
from tests.support.programs import is_listening, keyword_gateway
from tests.support.waiting import wait_for

EVERY_STEP = 0x1FFFFF


class MailServer:
    def __init__(self, gateway, version=6, steps=EVERY_STEP, source="127.0.0.1"):
        address = ("127.0.0.1", gateway.port("milter"))
        self.socket = socket.create_connection(address, 60, (source, 0))
        self.stream, self.waits = self.socket.makefile("rb"), not steps
        self.send(b"O", struct.pack("!III", version, 0x1FF, steps))
        self.terms = self.read()

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        self.stream.close()
        self.socket.close()

    def send(self, command, data=b""):
        self.socket.sendall(struct.pack("!I", len(data) + 1) + command + data)

    def read(self):
        with contextlib.suppress(ConnectionResetError):
            return self.stream.read(int.from_bytes(self.stream.read(4)))
        return b""

    def step(self, command, data):
        self.send(command, data)
        assert not self.waits or self.read() == b"c"

    def begin(self, body, to=(b"bob@example.org",), headers=(), port=4000, login=b""):
        self.step(b"C", b"far.example\0" + b"4" + struct.pack("!H", port) + b"127.0.0.1\0")
        self.send(b"D", b"M{auth_authen}\0" + login + b"\0")
        self.step(b"M", b"<ann@sender.example>\0")
        for recipient in to:
            self.step(b"R", b"<%s>\0" % recipient)
        for name, value in ((b"Subject", b"Agenda"), *headers):
            self.step(b"L", name + b"\0" + value + b"\0")
        self.step(b"B", body)

    def end(self):
        self.send(b"E")
        replies = [self.read()]
        while replies[-1][:1] in (b"i", b"m", b"-"):
            replies.append(self.read())
        return replies

    def deliver(self, *message, **options):
        self.begin(*message, **options)
        return self.end()


@pytest.fixture
def hold(gateway):
    hold = Hold(gateway.database)
    yield hold
    hold.delete([copy.id for copy in hold.select()])


def test_no_step_waits_for_a_reply_unless_the_mail_server_is_old(gateway):
    with MailServer(gateway) as new, MailServer(gateway, version=2, steps=0) as old:
        assert new.terms == b"O" + struct.pack("!III", 6, 0x19, 0x1FF3C0)
        assert b"i\0\0\0\0X-Spam-Flag\0 YES\0" in new.deliver(b"viagra")
        assert b"i\0\0\0\0X-Spam-Flag\0YES\0" in old.deliver(b"viagra")


def test_a_login_bypasses_judging_for_that_message_alone(gateway):
    with MailServer(gateway) as server:
        assert server.deliver(b"jackpot", login=b"ann") == [b"c"]
        assert server.deliver(b"jackpot")[0].startswith(b"y550 5.7.1")


def test_mail_from_the_sendmail_command_is_not_refused_into_a_bounce(gateway, hold):
    with MailServer(gateway) as server:
        assert server.deliver(b"jackpot", port=0) == [b"d"]
    assert [copy.state for copy in hold.select()] == ["quarantined"]


def test_a_senders_retry_makes_no_second_copy(gateway, hold):
    to, known = (
        [b"careful@example.org", b"bob@example.org"],
        [(b"Message-ID", b"<1@sender.example>")],
    )
    with MailServer(gateway) as server:
        for body in (b"viagra", b"viagra", b"other viagra"):
            assert server.deliver(body, to, known)[0] == b"-<careful@example.org>\0"
    assert hold.count() == 2


def test_a_copy_that_cannot_be_stored_defers_the_whole_message(gateway, hold):
    path = gateway.database.engine.url.database
    with contextlib.closing(sqlite3.connect(path)) as store, MailServer(gateway) as server:
        store.execute("CREATE TRIGGER full BEFORE INSERT ON held BEGIN SELECT RAISE(FAIL, ''); END")
        replies = server.deliver(b"viagra", [b"careful@example.org", b"bob@example.org"])
        store.execute("DROP TRIGGER full")
    assert [reply[:4] for reply in replies] == [b"y451"]


def test_naming_a_held_copy_in_received_does_not_skip_judging(gateway, hold):
    with MailServer(gateway) as server:
        server.deliver(b"viagra", [b"careful@example.org"])
        [copy] = hold.select()
        trace = b" from x\n\tby mx (Hauberk) with SMTP id %s;" % copy.history_id.encode()
        replies = server.deliver(b"jackpot", [b"careful@example.org"], [(b"Received", trace)])
    assert replies[0].startswith(b"y550")


def test_a_message_too_large_to_keep_stays_with_the_mail_server(gateway, hold):
    with MailServer(gateway) as server:
        replies = server.deliver(b"a" * 300_000, [b"bob@example.org", b"postmaster@example.org"])
    assert {reply[:1] for reply in replies} == {b"i", b"c"} and not hold.count()


@pytest.mark.parametrize("junk", [b"EHLO mx.example\r\n", b"\0\0\0\0\0", b"\0\0\0\x01E"])
def test_a_broken_client_is_dropped(gateway, junk):
    with MailServer(gateway) as server:
        server.socket.sendall(junk)
        assert server.read() == b""


@pytest.mark.parametrize("given", [{}, {"clients": ["0.0.0.0/0"]}])
def test_a_door_without_a_password_is_not_opened_to_everyone(given):
    with pytest.raises(ValidationError, match="no password"):
        MilterSettings(listen="192.0.2.1:11332", **given)


def test_limits_hold_and_a_quarantine_needs_a_way_back(tmp_path):
    config = '[milter]\nlisten = "127.0.0.1:0"\nclients = ["127.0.0.1"]\nmax_connections = 1\n'
    with keyword_gateway(tmp_path, config) as gateway:
        with MailServer(gateway, source="127.0.0.2") as stranger:
            assert stranger.terms == b""
        with MailServer(gateway) as first, MailServer(gateway) as second:
            assert first.terms and not second.terms
        assert "smtp.upstream" in str(gateway.reload(config + "[policy]\nquarantine_at = 9"))
        gateway.reload(config + "idle_timeout = 0.2")
        with MailServer(gateway) as silent:
            assert silent.read() == b""


def test_a_stop_lets_messages_in_progress_finish(tmp_path):
    config = 'milter.listen = "127.0.0.1:0"\nspamd.listen = "127.0.0.1:0"'
    with (
        keyword_gateway(tmp_path, config) as gateway,
        socket.create_connection(("127.0.0.1", gateway.port("spamd")), 60) as spamc,
        MailServer(gateway) as idle,
        MailServer(gateway, steps=0) as busy,
    ):
        spamc.sendall(b"CHECK SPAMC/1.5\r\nContent-length: 8\r\n\r\n\r\n")
        busy.begin(b"viagra")
        gateway.process.terminate()
        assert idle.read() == b""
        wait_for(lambda: not is_listening(gateway.port("milter")))
        assert busy.end()[-1] == b"c"
        spamc.sendall(b"viagra")
        spamc.shutdown(socket.SHUT_WR)
        assert b"Spam: True" in spamc.recv(1000)
        assert gateway.process.wait(60) == 0
