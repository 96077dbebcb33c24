import socket
import zlib

import dkim
import pytest

from gateway.store.labels import Labels
from tests.support.gateway import mail
from tests.support.programs import keyword_gateway, run
from tests.support.signing import lookup, signed_mail
from tests.support.waiting import wait_for

pytestmark = pytest.mark.needs("spamc")

HAM, SPAM = mail(), mail(b"Cheap viagra")


def spamc(gateway, message, *options):
    address = ("-d", "127.0.0.1", "-p", gateway.port("spamd"))
    result = run("spamc", "-F", "/dev/null", "-x", *address, *options, stdin=message)
    return result.returncode, result.stdout


def ask(gateway, request):
    with socket.create_connection(("127.0.0.1", gateway.port("spamd")), 60) as client:
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        return client.makefile("rb").read()


def request(message, line=b"CHECK SPAMC/1.5", headers=b""):
    return b"%s\r\n%sContent-length: %d\r\n\r\n%s" % (line, headers, len(message), message)


def test_spamc_checks_lists_reports_and_pings(gateway):
    assert spamc(gateway, HAM, "-c") == (0, b"0.0/5.0\n")
    assert spamc(gateway, SPAM, "-c") == (1, b"8.0/5.0\n")
    assert spamc(gateway, SPAM, "-y")[1].split(b",")[0] == b"HAUBERK_SPAM"
    assert b"HAUBERK_HAM" in spamc(gateway, HAM, "-R")[1]
    assert spamc(gateway, HAM, "-r") == (0, b"")
    report = spamc(gateway, SPAM, "-r")[1]
    assert report.startswith(b"Hauberk: 8.0 points") and b"viagra" in report
    assert spamc(gateway, b"", "-K")[0] == 0


def test_a_signed_8bit_message_still_verifies(gateway):
    output = spamc(gateway, signed_mail(b"viagra"))[1]
    assert output.startswith(b"X-Spam-Status: Yes")
    assert dkim.verify(output, dnsfunc=lookup)


@pytest.mark.parametrize("options", [(), ("--headers",)])
@pytest.mark.parametrize("newline", [b"\r\n", b"\n"])
def test_spamc_gets_the_message_back_with_our_verdict_alone(gateway, options, newline):
    mbox_line = b"From ann@sender.example Sat Jan  2 08:00:00 2027" + newline
    message = mail("viagra, déjà vu".encode()).replace(b"\r\n", newline)
    status, output = spamc(gateway, mbox_line + b"X-Spam-Status: No" + newline + message, *options)
    assert status == 0 and output.startswith(mbox_line) and output.endswith(message)
    added = output[len(mbox_line) : -len(message)].split(newline)
    assert added[0] == b"X-Spam-Status: Yes, score=8.0 required=5.0"
    assert added[3:] == [b"X-Spam-Flag: YES", b""]


@pytest.mark.parametrize(
    ("message", "user", "answer"),
    [
        (SPAM, "tolerant@example.org", (0, b"8.0/10.0\n")),
        (SPAM, "watching@example.org", (0, b"0.0/5.0\n")),
        (SPAM, "careful@example.org", (1, b"8.0/5.0\n")),
        (mail(author="eve@blocked.example"), "bob", (1, b"5.0/5.0\n")),
        (mail(b"word " * 50_000), "bob", (1, b"5.0/5.0\n")),
    ],
    ids=["own threshold", "observe only", "quarantine", "block list", "too large"],
)
def test_the_score_and_the_threshold_agree_with_the_policy(gateway, message, user, answer):
    assert spamc(gateway, message, "-c", "-u", user) == answer


def test_a_user_teaches_for_their_own_mail_and_can_take_it_back(gateway):
    message, cy = mail(b"An offer that only Cy minds"), ("-u", "Cy@example.org")
    assert b"successfully" in spamc(gateway, message, "-L", "spam", *cy)[1]
    assert b"already" in spamc(gateway, message, "-L", "spam", *cy)[1]
    assert [each.spam for each in Labels(gateway.database).list(reporter="cy@example.org")] == [
        True
    ]
    wait_for(lambda: spamc(gateway, message, "-c", *cy)[0] == 1)
    assert spamc(gateway, message, "-c", "-u", "bob@example.org")[0] == 0
    assert b"already" in spamc(gateway, message, "-L", "forget", "-u", "bob@example.org")[1]
    assert b"successfully" in spamc(gateway, message, "-L", "forget", *cy)[1]
    assert Labels(gateway.database).list() == []


def test_our_own_tag_and_a_nameless_report_are_no_labels(gateway):
    assert b"already" in spamc(gateway, spamc(gateway, SPAM)[1], "-L", "spam")[1]
    nameless = request(HAM, b"TELL SPAMC/1.5", b"Message-class: spam\r\nSet: local\r\n")
    assert ask(gateway, nameless).startswith(b"SPAMD/1.0 76 ")
    assert Labels(gateway.database).list() == []


def test_compressed_messages_are_read_and_a_bomb_is_past_the_limit(gateway):
    # Debian builds spamc without zlib.
    for message, score in ((SPAM, b"8.0"), (b"a" * 100_000_000, b"5.0")):
        packed = request(zlib.compress(message), headers=b"Compress: zlib\r\n")
        assert ask(gateway, packed) == b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; %s / 5.0\r\n\r\n" % score


def test_replies_have_the_forms_that_exim_scans_for(gateway):
    reply = ask(gateway, request(mail("中奖".encode()), b"REPORT SPAMC/1.2", b"User: nobody\r\n"))
    assert reply.startswith(b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; 8.0 / 5.0\r\n\r\nHauberk")
    assert reply.isascii()
    reply = ask(
        gateway, request(mail(b"jackpot"), b"CHECK RSPAMC/1.3", b"Rcpt: <b@example.org>\r\n")
    )
    assert reply.split(b"\r\n")[:3] == [
        b"RSPAMD/1.3 0 EX_OK",
        b"Metric: default; True; 20.00 / 5.00 / 0.0",
        b"Action: reject",
    ]


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"GET / HTTP/1.0\r\n\r\n", 76),
        (b"x" * 100_000, 76),
        (request(HAM, b"FROB SPAMC/1.5"), 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nUser: bob\r\n", 76),
        (request(HAM)[:-5], 76),
        (request(zlib.compress(HAM)[:-9], headers=b"Compress: zlib\r\n"), 76),
        (request(b"a" * 3_000_000, b"PROCESS SPAMC/1.5"), 65),
        (request(mail(b"kaboom")), 75),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_or_a_fault_gets_an_error_and_no_verdict(gateway, sent, code):
    assert ask(gateway, sent).startswith(b"SPAMD/1.0 %d " % code)


def test_skip_gets_no_reply(gateway):
    assert ask(gateway, b"SKIP SPAMC/1.5\r\n\r\n") == b""


def test_learning_is_off_by_default_and_a_unix_socket_works(tmp_path):
    with keyword_gateway(tmp_path, f'spamd.listen = "unix:{tmp_path}/s"') as gateway:
        options = ("-F", "/dev/null", "-x", "-U", tmp_path / "s")
        assert run("spamc", *options, "-c", stdin=SPAM).stdout == b"8.0/5.0\n"
        assert run("spamc", *options, "-L", "spam", stdin=HAM).returncode > 1
        assert Labels(gateway.database).list() == []
