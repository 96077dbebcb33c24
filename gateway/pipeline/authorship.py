"""Whether a From address is genuine. Anyone can write one, so an allow list needs proof."""

import re
from collections.abc import Callable, Collection
from typing import Any

from gateway.addresses import plain_domain
from gateway.message.domains import domain
from gateway.policy.headers import header_values

# Takes a DNS name and `timeout`, and returns the TXT record or None.
KeyLookup = Callable[..., bytes | None]

_MOST_SIGNATURES = 5
_DNS_SECONDS = 3
_LONGEST_RESULTS = 4000
_QUOTED_OR_COMMENT = re.compile(r'\\.|["()]|[^\\"()]+', re.DOTALL)
_PASS = re.compile(r"\s*(dkim|dmarc)\s*=\s*pass\b", re.IGNORECASE)
_NAMED = {
    "dkim": re.compile(r"\sheader\.(?:d\s*=\s*|i\s*=\s*\S*@)(\S+)", re.IGNORECASE),
    "dmarc": re.compile(r"\sheader\.from\s*=\s*(\S+)", re.IGNORECASE),
}


def has_one_author(head: bytes) -> bool:
    """With two, a signature could cover one while the mail client shows the other."""
    values = header_values(head, "From")
    return len(values) == 1 and _bare(values[0].decode("latin-1")).count("@") == 1


def vouched_for(head: bytes, author: str, trusted_hosts: Collection[str]) -> bool:
    """Whether one of our hosts reports an aligned DKIM or DMARC pass (RFC 8601)."""
    trusted = {host.lower() for host in trusted_hosts}
    for value in header_values(head, "Authentication-Results"):
        host, *results = _bare(value[:_LONGEST_RESULTS].decode("latin-1")).split(";")
        if next(iter(host.lower().split()), "") not in trusted:
            continue
        for result in results:
            passed = _PASS.match(result)
            named = passed and _NAMED[passed[1].lower()].search(result)
            if named and _aligned(named[1], author):
                return True
    return False


def signed_by_author(raw: bytes, head: bytes, author: str, lookup: KeyLookup | None) -> bool:
    """Whether an aligned DKIM signature over the whole body verifies. Blocks on DNS."""
    import dkim

    options: dict[str, Any] = {"dnsfunc": lookup} if lookup else {}
    for index, value in enumerate(header_values(head, "DKIM-Signature")[:_MOST_SIGNATURES]):
        try:
            tags = dkim.util.parse_tag_value(value)
            # With l=, anything may be appended to a signed body (RFC 6376 8.2).
            if b"l" in tags or not _aligned(tags.get(b"d", b"").decode("latin-1"), author):
                continue
            signs_from = b"from" in [name.strip() for name in tags[b"h"].lower().split(b":")]
            if signs_from and dkim.DKIM(raw, timeout=_DNS_SECONDS).verify(index, **options):
                return True
        except Exception:
            # dkimpy and its resolver raise many types for malformed input. None is proof.
            continue
    return False


def _aligned(signer: str, author: str) -> bool:
    """The author's domain, or a parent of it that is no public suffix."""
    signer, written = plain_domain(signer), plain_domain(author.rpartition("@")[2])
    if signer == written:
        return True
    place = domain(written)
    if place is None or place.is_hosted or not written.endswith(f".{signer}"):
        return False
    return signer.count(".") >= place.registered.count(".")


def _bare(value: str) -> str:
    """Without comments and quoted strings, which can hold text that the sender chose."""
    kept, depth, quoted = [], 0, False
    for piece in _QUOTED_OR_COMMENT.findall(value):
        if piece == '"' and not depth:
            quoted = not quoted
        elif piece in "()" and not quoted:
            depth = max(0, depth + (1 if piece == "(" else -1))
        elif not depth and not quoted:
            kept.append(piece)
    return "".join(kept)
