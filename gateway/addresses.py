"""Comparing mail addresses, domains and client addresses with what the admin listed."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, IPvAnyNetwork

Network = IPv4Network | IPv6Network
# ip_network runs first because its errors say what is wrong.
Networks = tuple[Annotated[IPvAnyNetwork, BeforeValidator(ip_network)], ...]

_DOMAIN = re.compile(r"\.?[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_LOOKS_LIKE_NETWORK = re.compile(r"[\d.]+|[^@]*[:/][^@]*")


def plain_domain(domain: str) -> str:
    """Lower case and in ASCII, so that both spellings of an international domain are one."""
    domain = domain.lower().removesuffix(".")
    if domain.isascii():
        return domain
    return ".".join(
        label if label.isascii() else f"xn--{label.encode('punycode').decode()}"
        for label in domain.split(".")
    )


@lru_cache(maxsize=1024)
def patterns_for(address: str) -> tuple[str, ...]:
    """Every pattern that covers an address, from the most specific to the least."""
    local, at, domain = address.rpartition("@")
    if not at:
        return ()
    local, domain = local.strip('"').lower(), plain_domain(domain)
    labels = domain.split(".")
    parents = (f".{'.'.join(labels[start:])}" for start in range(1, len(labels)))
    mailboxes = dict.fromkeys((f"{local}@{domain}", f"{local.partition('+')[0]}@{domain}"))
    # "a@.example.org" must not pass for the pattern ".example.org".
    return (*mailboxes, domain, *parents) if all(labels) else tuple(mailboxes)


def covers(patterns: frozenset[str], address: str) -> bool:
    return bool(patterns) and not patterns.isdisjoint(patterns_for(address))


@lru_cache(maxsize=1024)
def parse_ip(address: str) -> IPv4Address | IPv6Address | None:
    try:
        parsed = ip_address(address)
    except ValueError:
        return None
    # A socket that serves both families reports an IPv4 client as ::ffff:192.0.2.1.
    return getattr(parsed, "ipv4_mapped", None) or parsed


def within(networks: Iterable[Network], address: str) -> bool:
    parsed = parse_ip(address)
    return parsed is not None and any(parsed in network for network in networks)


def _checked_pattern(text: str) -> str:
    local, _, domain = text.strip().rpartition("@")
    domain = plain_domain(domain.removeprefix("*") if domain.startswith("*.") else domain)
    if not _DOMAIN.fullmatch(domain) or ("*" in local and local != "*"):
        raise ValueError(
            f"{text!r} is not like user@example.org, example.org or .example.org (its subdomains)"
        )
    return domain if local in ("", "*") else f"{local.lower()}@{domain}"


def _checked_entry(text: str) -> str | Network:
    if _LOOKS_LIKE_NETWORK.fullmatch(text):
        return ip_network(text)
    return _checked_pattern(text)


def _checked_entry_text(text: str) -> str:
    return str(_checked_entry(text))


Pattern = Annotated[str, AfterValidator(_checked_pattern)]
PatternOrNetwork = Annotated[str, AfterValidator(_checked_entry_text)]


class SenderList:
    """A block list or an allow list."""

    def __init__(self, entries: Iterable[str]) -> None:
        parsed = [_checked_entry(entry) for entry in entries]
        self.patterns = frozenset(entry for entry in parsed if isinstance(entry, str))
        self.networks = tuple(entry for entry in parsed if not isinstance(entry, str))
