"""Header tokens that tell one site's mail apart, and would mislead a model anywhere else."""

import re
from functools import lru_cache
from itertools import repeat

from gateway.message.domains import domain
from gateway.message.headers import Field

_RECEIVED_HOST = re.compile(rb"from\s++([a-z0-9.-]{4,255}+)")
_RECEIVED_NETWORK = re.compile(rb"\((\d{1,3}\.\d{1,3}\.\d{1,3})\.\d{1,3}[\])]")
_ADDRESS_HOST = re.compile(rb"@([a-z0-9.-]{1,255})")
_LIST_ID = re.compile(rb"<([!-;=?-~]{1,100})>")
_PRODUCT = re.compile(rb"[a-z]{2,20}(?: [a-z]{2,20})?")
_MAILER_FIELDS = (b"x-mailer", b"user-agent")
_VALUED_FIELDS = frozenset(
    (b"message-id", b"from", b"to", b"cc", b"reply-to", b"sender", b"list-id", *_MAILER_FIELDS)
)
_LONGEST = 1000
_MOST_FIELDS = 100


def routing_tokens(fields: list[Field]) -> tuple[str, ...]:
    """`fields` are the sent ones."""
    tokens: list[str] = []
    received = []
    for name, field in fields[:_MOST_FIELDS]:
        if name == b"received":
            received.append(field[:_LONGEST])
        elif name in _VALUED_FIELDS:
            tokens += _field_tokens(name, field[:_LONGEST])
        else:
            tokens.append("header:" + name[:60].decode())
    if received:
        trace = b"".join(received).lower()
        tokens += map(_host_token, repeat("received"), _RECEIVED_HOST.findall(trace))
        networks = _RECEIVED_NETWORK.findall(trace.replace(b"[", b"("))
        tokens += ["received-network:" + each.decode() for each in networks]
    return tuple(dict.fromkeys(filter(None, tokens)))


@lru_cache(maxsize=2048)
def _field_tokens(name: bytes, field: bytes) -> tuple[str, ...]:
    label, value = name.decode(), field.partition(b":")[2].lower()
    if name == b"list-id":
        found = ["list-id:" + each.decode() for each in _LIST_ID.findall(value)[:1]]
    elif name in _MAILER_FIELDS:
        found = ["mailer:" + each.decode() for each in _PRODUCT.findall(value)[:1]]
    else:
        found = [_host_token(label, host) for host in _ADDRESS_HOST.findall(value)[:3]]
    return ("header:" + label, *found)


@lru_cache(maxsize=2048)
def _host_token(label: str, host: bytes) -> str:
    place = domain(host.decode())
    return f"{label}:{place.registered}" if place and not place.is_reserved else ""
