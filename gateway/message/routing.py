"""Header tokens that tell one site's mail apart, and would mislead a model anywhere else."""

import re

from gateway.message.domains import domain
from gateway.message.headers import Field

_RECEIVED_HOST = re.compile(rb"from\s++([a-z0-9.-]{4,255}+)")
_RECEIVED_NETWORK = re.compile(rb"[\[(](\d{1,3}\.\d{1,3}\.\d{1,3})\.\d{1,3}[\])]")
_ADDRESS_HOST = re.compile(rb"@([a-z0-9.-]{1,255})")
_LIST_ID = re.compile(rb"<([!-;=?-~]{1,100})>")
_PRODUCT = re.compile(rb"[a-z]{2,20}(?: [a-z]{2,20})?")
_ADDRESS_FIELDS = frozenset((b"message-id", b"from", b"to", b"cc", b"reply-to", b"sender"))
_MOST_FIELDS = 100


def routing_tokens(fields: list[Field]) -> tuple[str, ...]:
    """`fields` are the sent ones."""
    tokens: list[str] = []
    received = []
    for name, field in fields[:_MOST_FIELDS]:
        if name == b"received":
            received.append(field[:1000])
            continue
        label = name[:60].decode()
        tokens.append("header:" + label)
        if name in _ADDRESS_FIELDS:
            tokens += _domains(label, _ADDRESS_HOST.findall(field[:1000].lower())[:3])
        elif name == b"list-id":
            tokens += ("list-id:" + each.decode() for each in _LIST_ID.findall(field.lower())[:1])
        elif name in (b"x-mailer", b"user-agent"):
            product = _PRODUCT.search(field.lower(), len(name))
            tokens.append("mailer:" + (product[0].decode() if product else ""))
    trace = b"".join(received).lower()
    tokens += _domains("received", _RECEIVED_HOST.findall(trace))
    tokens += ("received-network:" + each.decode() for each in _RECEIVED_NETWORK.findall(trace))
    return tuple(dict.fromkeys(tokens))


def _domains(label: str, hosts: list[bytes]) -> list[str]:
    places = [domain(host.decode()) for host in hosts]
    return [f"{label}:{place.registered}" for place in places if place and not place.is_reserved]
