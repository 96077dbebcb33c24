"""Postfix in each mode, with the snippets in config/postfix."""

import contextlib
import smtplib
import tomllib
import uuid
from types import SimpleNamespace

import dkim
import pytest

from gateway.store.hold import Hold, held
from gateway.store.models import Registry
from tests.support.gateway import GTUBE
from tests.support.next_hop import NextHop
from tests.support.ports import free_ports
from tests.support.programs import Postfix, keyword_gateway, open_folder, run, snippet
from tests.support.relay import Talk
from tests.support.signing import lookup, signed_mail
from tests.support.waiting import wait_for

pytestmark = pytest.mark.needs("postfix")

POLICY = """
[limits]
size = 300000
[policy]
reject_at = 20
quarantine_at = 12
[policy.recipients."tagged@example.org"]
subject_tag_at = 5
[policy.recipients."lenient@example.org"]
quarantine_at = "never"
reject_at = "never"
"""
MILTERS = ["milter", "milter-unix", "milter-no-return-port"]
MODES = [*MILTERS, "proxy-filter", "speed-adjust", "content-filter"]


@contextlib.contextmanager
def installed(mode, more_main_cf="", mistakes=None):
    front, relay, back, milter = free_ports(4)
    with open_folder() as root, NextHop() as hop:
        changes = {10025: relay, 10026: back, 11332: milter}
        folder = "milter" if mode in MILTERS else mode
        if mode == "milter-unix":
            changes = {"inet:": "", "127.0.0.1:11332": f"unix:{root}/milter", 10026: back}
        if mode == "speed-adjust":
            folder = "proxy-filter"
            changes |= {"#smtpd_proxy_o": "smtpd_proxy_o", '"proxy_filter"': '"speed_adjust"'}
        changes |= mistakes or {}
        main, master, config = (
            snippet(f"postfix/{folder}/{name}", changes)
            for name in ("main.cf", "master.cf", "hauberk.toml")
        )
        if mode == "milter-no-return-port":
            config, master = config.replace(str(back), str(front)), ""
        listen = tomllib.loads(config)["smtp"].get("listen", "127.0.0.1:0")
        with (
            keyword_gateway(
                root / "hauberk", config + POLICY, options=["--listen", listen]
            ) as gate,
            Postfix.start(root, front, hop.port, main + more_main_cf, master) as postfix,
        ):
            hold = Hold(gate.database)
            yield SimpleNamespace(mode=mode, hop=hop, gateway=gate, postfix=postfix, hold=hold)


@pytest.fixture(scope="module", params=MODES)
def installation(request):
    with installed(request.param) as site:
        yield site


@pytest.fixture
def site(installation):
    yield installation
    installation.hop.arrivals.clear()
    installation.hold.delete([copy.id for copy in installation.hold.select()])


def mail(body, headers=b"Subject: Agenda\r\n"):
    head = b"From: ann@sender.example\r\nMessage-ID: <%s@sender.example>\r\n"
    return head % uuid.uuid4().hex.encode() + headers + b"\r\n" + body + b"\r\n"


def settled(site, count):
    """Each recipient's arrival, once nothing more is on its way. A bounce would be among them."""

    def recipients():
        return [to for arrival in site.hop.arrivals for to in arrival.recipients]

    def is_quiet():
        return not site.hold.count(held.c.state == "queued") and not site.postfix.queued()

    wait_for(lambda: len(recipients()) >= count and is_quiet())
    assert len(recipients()) == len(set(recipients())) == count
    return {to: arrival for arrival in site.hop.arrivals for to in arrival.recipients}


def quarantined(site):
    return wait_for(lambda: site.hold.select(held.c.state == "quarantined"))


def refusal(site, content):
    with pytest.raises(smtplib.SMTPDataError) as refused:
        site.postfix.send(content)
    return refused.value.smtp_code


def test_good_mail_arrives_without_the_verdict_that_its_sender_forged(site):
    forged = (
        b"X-Spam-Flag: YES\r\nx-spam-status: Yes,\r\n folded\r\nSubject: Agenda\r\n"
        b"X-SPAM-FLAG : YES\r\nX-Hauberk-Model: mine\r\nX-Spam-Flag:\r\nX-Kept: yes\r\n"
    )
    site.postfix.send(mail(b"See you tomorrow.", forged))
    arrival = settled(site, 1)["bob@example.org"]
    assert arrival.headers("X-Spam-Flag") == []
    assert arrival.headers("X-Spam-Status") == ["No, score=0.0 required=5.0"]
    assert arrival.headers("X-Hauberk-Model") == [Registry(site.gateway.database).active_name()]
    assert (arrival.header("X-Kept"), arrival.body) == ("yes", b"See you tomorrow.\r\n")


@pytest.mark.needs("swaks")
def test_swaks_gets_gtube_through_to_postmaster_as_spam(site):
    result = run(
        "swaks",
        *("--server", f"127.0.0.1:{site.postfix.port}", "--helo", "client.example"),
        *(
            "--from",
            "ann@sender.example",
            "--to",
            "postmaster@example.org",
            "--body",
            GTUBE.decode(),
        ),
    )
    assert result.returncode == 0, result.stdout
    assert settled(site, 1)["postmaster@example.org"].header("X-Spam-Flag") == "YES"


@pytest.mark.parametrize("words", [b"", b"viagra", b"lottery"], ids=["ham", "tagged", "released"])
def test_a_signed_8bit_message_still_verifies(site, words):
    content = signed_mail(words)
    site.postfix.send(content)
    if words == b"lottery":
        site.hold.release([copy.id for copy in quarantined(site)])
    arrived = settled(site, 1)["bob@example.org"].content
    assert dkim.verify(arrived, dnsfunc=lookup)
    assert not dkim.verify(arrived.replace(b"Subject: ", b"Subject:  "), dnsfunc=lookup)


@pytest.mark.parametrize(
    ("header", "tagged"),
    [
        (b"Subject: Cheap\r\n pills\r\n", "[SPAM] Cheap pills"),
        (b"Subject:=?UTF-8?B?5Lit5paH?=\r\n", "[SPAM] =?UTF-8?B?5Lit5paH?="),
        (b"", "[SPAM]"),
    ],
)
def test_the_subject_is_tagged(site, header, tagged):
    site.postfix.send(mail(b"viagra", header), ["tagged@example.org"])
    assert settled(site, 1)["tagged@example.org"].headers("Subject") == [tagged]


def test_sure_spam_is_refused_or_quarantined_and_never_bounced(site):
    if site.mode == "content-filter":
        site.postfix.send(mail(b"jackpot"))
        assert [copy.recipient for copy in quarantined(site)] == ["bob@example.org"]
    else:
        assert refusal(site, mail(b"jackpot")) == 550
    assert settled(site, 0) == {}


def test_a_released_message_arrives_once_and_is_not_held_again(site):
    site.postfix.send(mail(b"lottery"))
    [copy] = quarantined(site)
    assert settled(site, 0) == {}
    site.hold.release([copy.id])
    arrival = settled(site, 1)["bob@example.org"]
    assert (arrival.sender, arrival.header("X-Spam-Flag")) == ("ann@sender.example", None)
    assert [each.state for each in site.hold.select()] == ["delivered"]


def test_each_recipient_gets_one_copy_by_their_own_policy(site):
    awkward = ["Bob@Example.org", '"b c"@example.org']
    site.postfix.send(mail(b"jackpot"), [*awkward, "lenient@example.org"])
    assert len(quarantined(site)) == 2
    assert settled(site, 1)["lenient@example.org"].header("X-Spam-Flag") == "YES"
    site.hold.release([copy.id for copy in quarantined(site)])
    assert settled(site, 3).keys() == {*awkward, "lenient@example.org"}


def test_only_those_who_ask_for_it_get_a_tagged_subject(site):
    site.postfix.send(mail(b"viagra"), ["tagged@example.org", "bob@example.org", "cy@example.org"])
    subjects = {
        to.partition("@")[0]: each.header("Subject") for to, each in settled(site, 3).items()
    }
    assert subjects == {"tagged": "[SPAM] Agenda", "bob": "Agenda", "cy": "Agenda"}


def test_a_message_past_the_size_limit_is_neither_cut_short_nor_bounced(site):
    content = mail(b"a long line of nothing in particular\r\n" * 10_000)
    if site.mode == "content-filter":
        site.postfix.send(content)
        arrival = settled(site, 1)["bob@example.org"]
        assert arrival.header("X-Spam-Flag") == "YES"
        assert arrival.body == content.partition(b"\r\n\r\n")[2]
    else:
        with pytest.raises(smtplib.SMTPException, match="552"):
            site.postfix.send(content)
        assert settled(site, 0) == {}


def test_a_user_who_logged_in_is_not_judged_and_no_one_can_pose_as_one(site):
    trace = b"by mx.example.org (Postfix) with ESMTPSA id 1\r\n"
    for number, start in enumerate((b"\t", b"Received: from a\r\n\t")):
        site.postfix.send(start + trace + mail(b"viagra"), [f"{number}@example.org"])
    with contextlib.closing(site.postfix.connect()) as client:
        client.ehlo()
        assert client.docmd("XCLIENT", "LOGIN=ann")[0] == 220
        client.ehlo()
        client.sendmail("ann@example.org", ["bob@example.org"], mail(b"jackpot"))
    judged = {to for to, each in settled(site, 3).items() if each.header("X-Spam-Status")}
    assert judged == {"0@example.org", "1@example.org"}


def test_postfix_stays_closed_to_relaying(site):
    with pytest.raises(smtplib.SMTPRecipientsRefused):
        site.postfix.send(mail(b"Hello"), ["someone@elsewhere.example"])


def test_the_real_client_is_known_and_one_connection_carries_many_messages(site):
    with contextlib.closing(site.postfix.connect()) as client:
        client.ehlo()
        assert client.docmd("XCLIENT", "ADDR=198.51.100.7 PORT=4000 NAME=far.example")[0] == 220
        client.ehlo()
        client.mail("gone@sender.example")
        client.rcpt("abandoned@example.org")
        client.rset()
        for name, body in (("one", b"viagra"), ("two", b"Hello")):
            client.sendmail("", [f"{name}@example.org"], mail(body))
    flags = {to: arrival.header("X-Spam-Flag") for to, arrival in settled(site, 2).items()}
    assert flags == {"one@example.org": "YES", "two@example.org": None}
    wait_for(lambda: [e for e in site.gateway.events("message") if e["client"] == "198.51.100.7"])


def test_only_local_mail_gets_our_domain_added_to_a_bare_address(site):
    for address, to in (("127.0.0.2", "far@example.org"), ("127.0.0.1", "near@example.org")):
        with contextlib.closing(site.postfix.connect(source=address)) as client:
            client.sendmail("", [to], mail(b"Hello", b"Reply-To: boss\r\n"))
    arrivals = settled(site, 2)
    assert arrivals["far@example.org"].header("Reply-To") == "boss"
    assert arrivals["near@example.org"].header("Reply-To").startswith("boss@")


@pytest.mark.parametrize("mode", ["milter", "proxy-filter", "speed-adjust", "content-filter"])
def test_mail_waits_while_hauberk_fails_or_is_down(mode):
    with installed(mode) as site:
        if mode == "content-filter":
            site.gateway.stop()
            site.postfix.send(mail(b"Hello"))
            wait_for(lambda: "status=deferred" in site.postfix.log)
            wait_for(lambda: site.postfix.queued(["deferred"]))  # a flush passes over the rest
            site.gateway.start()
            run("postqueue", "-c", site.postfix.root / "etc", "-f", check=True)
            assert settled(site, 1).keys() == {"bob@example.org"}
            return
        assert refusal(site, mail(b"kaboom")) == 451
        site.gateway.stop()
        with pytest.raises(smtplib.SMTPException, match="451"):
            site.postfix.send(mail(b"Hello"))
        assert settled(site, 0) == {}


@pytest.mark.parametrize("xforward", ["yes", "no"])
def test_a_content_filter_bounces_no_spam_even_if_the_admin_forgets_to_say_that_it_is_one(xforward):
    mistakes = {
        'behind = "content_filter"': "",
        "soft_bounce=yes": "soft_bounce=no",
        "xforward_command=yes": f"xforward_command={xforward}",
    }
    with installed("content-filter", mistakes=mistakes) as site:
        site.postfix.send(mail(b"jackpot"))
        envelope = ("-f", "ann@sender.example", "cy@example.org")
        etc = site.postfix.root / "etc"
        run("sendmail", "-C", etc, *envelope, stdin=mail(b"jackpot"), check=True)
        wait_for(lambda: site.hop.arrivals or site.hold.count() == 2)
        site.postfix.send(mail(b"Hello"))
        assert settled(site, 1).keys() == {"bob@example.org"}
        assert len(quarantined(site)) == 2


@pytest.mark.parametrize(
    "mistakes", [{}, {'behind = "content_filter"': ""}], ids=["", "undeclared"]
)
def test_an_odd_envelope_does_not_wait_in_the_queue_until_it_bounces(mistakes):
    envelopes = [
        (b'<"a\x01b"@sender.example>', b""),
        (b"<a\xff@sender.example>", b""),
        (b"<%s@sender.example>" % (b"a" * 700), b""),
        (b"<a@sender.example> ENVID=" + b"e" * 900, b""),
        (b"<a@sender.example>", b" ORCPT=x.y;a"),
        (b"<a@sender.example>", b" ORCPT=rfc822;" + b"o" * 1800),
    ]
    with installed("content-filter", "smtputf8_enable = no\n", mistakes=mistakes) as site:
        with contextlib.closing(Talk(site.postfix.port)) as talk:
            for number, (sender, more) in enumerate(envelopes):
                talk.say(b"MAIL FROM:" + sender)
                talk.say(b"RCPT TO:<%d@example.org>" % number + more)
                assert talk.data(mail(b"Hello")).startswith("250")
        wait_for(lambda: len(site.hop.arrivals) == len(envelopes) or "said: " in site.postfix.log)
        assert "said: " not in site.postfix.log
        settled(site, len(envelopes))


def test_if_speed_adjust_is_forgotten_the_sender_hears_of_what_is_not_delivered():
    mistakes = {
        '"proxy_filter"': '"nothing"',
        "smtpd_recipient_restrictions=": "smtpd_recipient_restrictions="
        "check_recipient_access,inline:{gone@example.org=REJECT}",
    }
    with installed("speed-adjust", mistakes=mistakes) as site:
        with pytest.raises(smtplib.SMTPDataError, match="554"):
            site.postfix.send(mail(b"Hello"), ["bob@example.org", "gone@example.org"])
        assert refusal(site, mail(b"jackpot")) == 550
        site.postfix.send(mail(b"Hello"))
        assert settled(site, 1).keys() == {"bob@example.org"}


def test_the_milter_does_not_bounce_local_mail():
    with installed("milter", "non_smtpd_milters = $smtpd_milters\n") as site:
        envelope = ("-f", "ann@sender.example", "cy@example.org")
        etc = site.postfix.root / "etc"
        run("sendmail", "-C", etc, *envelope, stdin=mail(b"jackpot"), check=True)
        assert [copy.recipient for copy in quarantined(site)] == ["cy@example.org"]
        assert settled(site, 0) == {}
