"""The From and Subject lines as evidence."""

import re
from typing import NamedTuple

from gateway.message.brands import belongs_to, claimed_brands, imitation, looks_like, share_an_owner
from gateway.message.domains import (
    FREEMAIL,
    PLAINLY_TLDS,
    Domain,
    as_it_reads,
    domain,
    looks_random,
)
from gateway.message.headers import decode_words
from gateway.message.links import Links
from gateway.message.memo import Memo

_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_ANGLE_ADDRESS = re.compile(rf"{_QUOTED}|<([^<>]*+)>")
_BARE_ADDRESS = re.compile(r"""(?<![^\s<>(),;:"])[^\s<>(),;:"@]++@[^\s<>(),;:"]++""")
_DOMAIN_IN_NAME = re.compile(
    rf"(?<![\w.-])(?:[\w-]++\.)+(?:{'|'.join(PLAINLY_TLDS)})\b|@[\w.-]++", re.I
)
_SYMBOL = re.compile(r"[\u2190-\u2bff\U0001f000-\U0001faff]")
_STYLED = re.compile(r"[\U0001d400-\U0001d7ff\u24b6-\u24e9\U0001f130-\U0001f189]{2}")
_AUTHENTICATION = re.compile(r"; *+(spf|dkim|dmarc)(?:/1)? *+= *+(fail|softfail)\b")
_ASIDE = re.compile(rf"{_QUOTED}|\((?:[^()]++|\([^()]*+\))*+\)?")
_ROLE = re.compile(r"no-?_?reply|do-?not-?reply")
# Newsletters link to their own pages there through their click counters.
_SOCIAL = ("facebook", "instagram", "linkedin")
_LONGEST = 2000


class Sender(NamedTuple):
    name: str
    address: str
    place: Domain | None


def _sender(value: str) -> Sender:
    """The first mailbox of an address field. The address is never RFC 2047-decoded."""
    angle = next((each for each in _ANGLE_ADDRESS.finditer(value) if "@" in (each[1] or "")), None)
    found = angle or _BARE_ADDRESS.search(value)
    address = (angle[1] if angle else found[0] if found else "").strip()[:_LONGEST]
    name = value[: found.start()] + value[found.end() :] if found else value.replace("<>", "")
    name = decode_words(name.replace('\\"', "").replace('"', "").strip()).strip(" ,;")
    if name.startswith("(") and name.endswith(")"):
        name = name[1:-1]
    address = "".join(filter(str.isprintable, address)) if not address.isprintable() else address
    return Sender(name, address, domain(address.rpartition("@")[2]))


parse_sender = Memo(_sender, most=2048, longest=200).__getitem__


def _traits(field: str) -> tuple[str, ...]:
    sender = parse_sender(field)
    place = sender.place
    if place is None or place.is_reserved:
        return ()
    local = sender.address.rpartition("@")[0].lower()
    subdomain = place.host.removesuffix(place.registered)
    facts = {
        f"from-tld:{place.tld if place.has_known_tld else 'unknown'}": True,
        "from:freemail": place.name in FREEMAIL,
        "from:free-hosting": place.is_hosted,
        "from:no-reply": _ROLE.search(local),
        "from:random-local-part": looks_random(local),
        "from:digits-in-local-part": sum(map(str.isdigit, local)) >= 3,
        "from:random-domain": looks_random(place.name),
        "from:random-subdomain": looks_random(subdomain),
        "from:deep-subdomain": subdomain.count(".") >= 2,
        "from:digit-or-hyphen-in-domain": not place.name.isalpha(),
        "from-name:none": not sender.name,
        "from-name:matches-domain": _name_matches(sender.name, place),
        "from-name:capitals": len(sender.name) > 5 and sender.name.isupper(),
        "from-name:long": len(sender.name) > 40,
        "from-name:symbols": _SYMBOL.search(sender.name),
    }
    return tuple(trait for trait, holds in facts.items() if holds)


sender_traits = Memo(_traits, most=2048, longest=200).__getitem__


def _name_matches(name: str, place: Domain) -> bool:
    return len(place.name) > 2 and place.name.replace("-", "") in name.lower().replace(" ", "")


def subject_traits(subject: str) -> list[str]:
    facts = {
        "subject:capitals": len(subject) > 10 and subject.isupper() and subject.isascii(),
        "subject:exclaims": "!" in subject or "！" in subject,
        "subject:symbols": _SYMBOL.search(subject),
        "subject:long": len(subject) > 100,
    }
    return [trait for trait, holds in facts.items() if holds]


def sender_signals(sender: Sender, subject: str, links: Links) -> set[str]:
    signals = set()
    place = sender.place
    if _STYLED.search(sender.name) or _STYLED.search(subject):
        signals.add("styled-letters-in-header")
    for target, named in links.misdirected:
        is_redirect = _is_redirect(target, named, place)
        if not is_redirect:
            signals.add("link-text-names-other-domain")
        is_excused = target.checks_links or (is_redirect and named.name in _SOCIAL)
        if not is_excused and _borrows_brand(target, named, place):
            signals.add("link-text-names-brand")
    if place and not place.is_address:
        if imitates := imitation(place):
            signals.add(f"sender-{imitates}")
        if not (place.has_known_tld or place.is_reserved):
            signals.add("sender-domain-cannot-exist")
    # A list that rewrites From names the author and itself, and a provider's bounces name it.
    local, _, host = sender.address.lower().partition("@")
    via = sender.name.lower().partition(" via ")[2].replace(" ", "-")
    is_list = bool(via) and (via == local or via in host)
    is_bounce = local in ("postmaster", "mailer-daemon") and bool(place and place.name in FREEMAIL)
    if (sender.address or "@" in sender.name) and not (is_list or is_bounce):
        signals |= _false_claims(sender, links)
    return signals


def _is_redirect(target: Domain, named: Domain, sender: Domain | None) -> bool:
    if target.rewrites_links or named.rewrites_links:
        return True
    # Newsletters count clicks on their own domain.
    return sender is not None and target.registered == sender.registered and not target.is_hosted


def _borrows_brand(target: Domain, named: Domain, sender: Domain | None) -> bool:
    return any(
        belongs_to(brand, named)
        and not belongs_to(brand, target)
        and not (sender and belongs_to(brand, sender))
        for brand in claimed_brands(named.name)
    )


def diverts_replies(sender: Sender, reply_to: Sender) -> bool:
    is_freemail = reply_to.place is not None and reply_to.place.name in FREEMAIL
    return is_freemail and reply_to.address.lower() != sender.address.lower()


def imitates_recipient(sender: Sender, recipient: Sender) -> bool:
    return bool(sender.place and recipient.place and looks_like(sender.place, recipient.place))


def _false_claims(sender: Sender, links: Links) -> set[str]:
    signals = set()
    place = sender.place
    for written in _DOMAIN_IN_NAME.findall(as_it_reads(sender.name[:_LONGEST])):
        named = domain(written.lstrip("@"))
        if named and named.has_known_tld and not (place and share_an_owner(named, place)):
            signals.add("name-claims-other-domain")
    brands = claimed_brands(sender.name[:200])
    if brands and not (place and any(belongs_to(brand, place) for brand in brands)):
        signals.add("name-claims-brand")
        if any(not any(belongs_to(brand, each) for brand in brands) for each in links.places):
            signals.add("link-unrelated-to-claimed-brand")
    return signals


def authentication_signals(results: list[str], trusted_hosts: frozenset[str]) -> set[str]:
    """Failures that our own hosts report (RFC 8601). A pass is never evidence: it can be forged."""
    trusted = {host.lower() for host in trusted_hosts}
    signals: set[str] = set()
    for value in map(str.lower, results):
        # Comments and quoted reasons may tell of other hosts' results.
        value = _ASIDE.sub(lambda found: found[0].replace(";", ",") * (found[0][0] == '"'), value)
        if value.partition(";")[0].strip().partition(" ")[0].strip('"') in trusted:
            signals.update(map("-".join, _AUTHENTICATION.findall(value)))
    return signals
