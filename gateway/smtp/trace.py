"""Received fields: writing ours, and reading those of earlier hops."""

import re
from datetime import datetime
from email.utils import format_datetime

from gateway.envelope import Envelope

_MOST_HOPS = 100  # RFC 5321 6.3
_MOST_VISITS = 5  # forwarding can rightly bring a message back a few times
# RFC 3848: an A at the end means that the client logged in. Postfix puts "by" on a line of its own,
# which a client's HELO name cannot imitate.
_LOGGED_IN = re.compile(rb"\n\tby \S+ \([^()]*\) with (?:E|UTF8)SMTPS?A\b")

# Postfix names a queue id only once it has taken the message. Under a proxy filter it has none.
_QUEUED = re.compile(rb"(?:^|\n\t)by (\S+) \((?!Hauberk\))[^()]*\)(?: with \S+)?\s+id \w")


def address_literal(address: str) -> str:
    return f"[IPv6:{address}]" if ":" in address else f"[{address}]"


def received(envelope: Envelope, hostname: str, message_id: str, when: datetime) -> bytes:
    client = envelope.client
    name = client.name or "unknown"
    source = f" ({name} {address_literal(client.address)})" if client.address else ""
    # With several recipients, naming one would show a blind copy to the others.
    only, *others = envelope.recipients
    target = f"\r\n\tfor <{only}>" if "@" in only and only.isascii() and not others else ""
    return (
        f"Received: from {client.helo or 'unknown'}{source}\r\n"
        f"\tby {hostname} (Hauberk) with {client.protocol or 'SMTP'} id {message_id}{target};\r\n"
        f"\t{format_datetime(when)}\r\n"
    ).encode()


def is_looping(hops: list[bytes], hostname: str) -> bool:
    ours = f"by {hostname} (Hauberk)".encode()
    return len(hops) >= _MOST_HOPS or sum(ours in hop for hop in hops) >= _MOST_VISITS


def queued_at(hops: list[bytes]) -> str:
    """The name of the Postfix whose field is on top, if that has put the message in its queue."""
    found = hops and _QUEUED.search(hops[0])
    return found[1].decode(errors="replace") if found else ""


def shows_login(hops: list[bytes]) -> bool:
    """Ask this only of mail from a forwarder, since the top field is then the forwarder's own."""
    return bool(hops and _LOGGED_IN.search(hops[0]))
