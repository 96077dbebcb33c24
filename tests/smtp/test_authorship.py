import dkim
import pytest

from tests.support.gateway import mail
from tests.support.signing import lookup, signed

ALLOWING = (
    'policy.allow = [".sender.example", "sender.example"]\nreader.trusted_hosts = ["mx.ours"]\n'
)
SPAMMY = mail("lottery, déjà vu\r\n.\r\n".encode())


def flag(relay, hop, raw, **options):
    relay.talk(**options).send(raw.replace(b"\n.", b"\n.."))
    return hop.arrivals[-1].header("X-Spam-Flag")


def test_a_signed_8_bit_message_verifies_after_each_path(start, new_hop, database):
    raw = signed(SPAMMY + b"x" * 2000 + b"\r\n")
    smtp, lmtp = new_hop(), new_hop(lmtp=True)
    wire = raw.replace(b"\n.", b"\n..")
    start(smtp).talk().send(wire)
    start(lmtp, 'smtp.upstream.protocol = "lmtp"').talk().send(wire)
    start().talk().send(wire)
    relay = start(smtp, "policy.quarantine_at = 10")
    relay.talk().send(wire)
    relay.hold.release([copy.id for copy in relay.hold.select()])
    copies = [arrival.content for arrival in smtp.wait(2) + lmtp.arrivals]
    copies += [file.read_bytes() for file in (database.state / "Maildir" / "new").iterdir()]
    assert [dkim.verify(copy, dnsfunc=lookup) for copy in copies] == [True] * 4
    assert not dkim.verify(copies[0].replace(b"vu", b"vue"), dnsfunc=lookup)


def test_an_allowed_author_needs_an_aligned_signature_over_the_whole_message(start, hop):
    relay = start(hop, ALLOWING, key_lookup=lookup)
    assert flag(relay, hop, signed(SPAMMY)) is None
    assert flag(relay, hop, signed(SPAMMY.replace(b"ann@", b"ann@news."))) is None
    for unproven in (
        SPAMMY,
        signed(SPAMMY, b"other.example"),
        signed(SPAMMY, b"example"),
        signed(SPAMMY) + b"more\r\n",
        signed(mail(), length=True) + b"lottery\r\n",
        b"From: boss@sender.example\r\n" + signed(SPAMMY),
        b"DKIM-Signature: d=sender.example; nonsense\r\n" + SPAMMY,
    ):
        assert flag(relay, hop, unproven) == "YES", unproven


def test_a_trusted_hops_word_proves_an_author_and_a_strangers_copy_of_it_does_not(start, hop):
    relay = start(hop, ALLOWING + 'smtp.forwarders = ["127.0.0.1"]', key_lookup=lookup)

    def reported(results, **options):
        return flag(
            relay, hop, f"Authentication-Results: {results}\r\n".encode() + SPAMMY, **options
        )

    passed = "mx.ours;\r\n\tspf=none; dkim=pass (2048-bit key; ok) header.d=sender.example"
    assert reported(passed) is None
    assert reported("MX.ours 1; dmarc=pass header.from=sender.example") is None
    assert reported(passed, source="127.0.0.2") == "YES"
    for results in (
        passed.replace("mx.ours", "mx.theirs"),
        passed.replace("=sender", "=other"),
        "mx.ours; dkim=fail header.d=sender.example; dkim=pass header.d=other.example",
        'mx.ours; spf=pass smtp.mailfrom="; dkim=pass header.d=sender.example "@other.example',
        "mx.ours; spf=pass (helo (a); dkim=pass header.d=sender.example )",
    ):
        assert reported(results) == "YES", results


@pytest.mark.parametrize(("source", "expected"), [("127.0.0.2", None), ("127.0.0.3", "YES")])
def test_an_allowed_client_needs_no_proof(start, hop, source, expected):
    assert flag(start(hop, 'policy.allow = ["127.0.0.2"]'), hop, SPAMMY, source=source) == expected
