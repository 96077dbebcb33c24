"""Exim with the snippets in config/exim, and as it is usually set up for SpamAssassin."""

import re

import pytest

from tests.support.programs import CONFIG, open_folder, run, snippet

pytestmark = pytest.mark.needs("exim4")

EXIM = """
{main}
exim_user = nobody
exim_group = nogroup
primary_hostname = mx.example.org
spool_directory = {root}/spool
log_file_path = {root}/spool/%slog
keep_environment =
tls_advertise_hosts =
acl_smtp_rcpt = accept
acl_smtp_data = data
begin acl
data:
{acl}
accept
"""
FOR_SPAMASSASSIN = "deny spam = nobody\n message = $spam_score points"


def receive(gateway, body, *, main=None, acl=None):
    """Exim's reply to the message, and the headers that it queued."""
    port = {1783: gateway.port("spamd")}
    main, acl = (
        main or snippet("exim/main.conf", port),
        acl or (CONFIG / "exim/data.acl").read_text(),
    )
    dialogue = (
        "HELO client.example\nMAIL FROM:<ann@sender.example>\nRCPT TO:<bob@example.org>\nDATA\n"
        f"From: ann@sender.example\nX-Spam-Flag: YES\nSubject: Agenda\n\n{body}\n.\nQUIT\n"
    )
    with open_folder() as root:
        root.chmod(0o777)
        (root / "exim.conf").write_text(EXIM.format(main=main, acl=acl, root=root))
        exim = ("exim4", "-C", root / "exim.conf")
        result = run(*exim, "-odq", "-bs", stdin=dialogue.replace("\n", "\r\n").encode())
        assert result.returncode == 0, result.stderr
        spooled = "".join(file.read_text() for file in root.glob("spool/input/*-H"))
    # In the spool, a star after the length marks a removed header.
    return result.stdout.decode().splitlines()[-2], re.findall(r"(?m)^\d{3}  (X-Spam.*)", spooled)


def test_exim_tags_refuses_and_defers_by_our_policy(gateway):
    assert receive(gateway, "Lunch?")[1] == ["X-Spam-Status: No, score=0.0"]
    tagged = {"X-Spam-Flag: YES", "X-Spam-Status: Yes, score=8.0"}
    assert set(receive(gateway, "viagra")[1]) == tagged
    assert receive(gateway, "jackpot") == ("550 Refused as spam", [])
    assert receive(gateway, "kaboom")[0].startswith("451")


def test_exim_works_unchanged_from_spamassassin(gateway):
    usual = {"main": f"spamd_address = 127.0.0.1 {gateway.port('spamd')}", "acl": FOR_SPAMASSASSIN}
    assert receive(gateway, "Lunch?", **usual)[0].startswith("250")
    assert receive(gateway, "viagra", **usual)[0] == "550 8.0 points"
