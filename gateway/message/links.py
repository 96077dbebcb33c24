"""Links as evidence. None is ever opened."""

import re
from collections.abc import Sequence

from gateway.message.brands import imitation, share_an_owner
from gateway.message.domains import PLAINLY_TLDS, SHORTENERS, Domain, as_it_reads, domain

# Browsers take backslashes for slashes, and any number of them.
_URL = re.compile(r"(?:https?:[/\\]*+|ftp://|//|(?=www\.))([^/\\?#\s]*+)(.*)", re.I | re.S)
_WRITTEN_URL = re.compile(
    r"""://([^/\\?#\s<>"'()\[\]{},;|*!\u3000-\u9fff\uff00-\uffef]++)[^\s<>"]*+"""
)
_WRITTEN_WWW = re.compile(r"www\.(?<![/a-z0-9.]www\.)((?:[a-z0-9-]++\.)++[a-z]{2,24}+)")
_HOST_AND_PATH = re.compile(r"(?<![a-z0-9./@-])((?:[a-z0-9-]++\.)++[a-z]{2,24}+)/", re.I)
_DOT = re.compile("[.\u2024\ufe52\uff0e]")
_PORT = re.compile(r":\d*+$")
# Unlike the login "ann.lee".
_READS_AS_HOST = re.compile(r"\.(?:com|net|org|gov|edu|info|[a-z]{2})(?![a-z])", re.I)
_PLACE = r"((?:[\w-]++\.)++[^\W\d_]{2,24}+)(?:[/?#:]\S*+)?"
_IS_A_PLACE = re.compile(rf"[^\w.@#]*+(https?://|www\.)?{_PLACE}\W*+", re.I)
_HOLDS_A_PLACE = re.compile(rf"(?<![\w.-])(https?://|www\.){_PLACE}", re.I)
# A link around a whole paragraph claims nothing about the sites that it mentions.
_LONGEST_PHRASE = 100
_RANDOM_PATH = re.compile(r"[A-Za-z0-9_=%+-]{40}")
_IGNORED_IN_URLS = dict.fromkeys(b"\t\r\n")
_OTHER_NAMES = {"youtu.be": "youtube", "amzn.to": "amazon", "x.com": "twitter", "fb.me": "facebook"}
_MOST_DOMAINS = 8


class Links:
    """Gathers the links of one message."""

    def __init__(self) -> None:
        self.signals: set[str] = set()
        self.targets: dict[str, None] = {}
        self.places: set[Domain] = set()
        # Where links go whose text names some other domain, with that domain.
        self.misdirected: set[tuple[Domain, Domain]] = set()
        # A page's renderings share most of their links.
        self._followed: dict[tuple[str, str, str], tuple[Domain | None, list[str]]] = {}

    def add_written(self, text: str) -> None:
        """Addresses spelled out in the text. They give signals only, since words give no traits."""
        if "://" in text:
            for url in _WRITTEN_URL.finditer(text):
                scheme = "https" if text[url.start() - 1] in "sS" else "http"
                self.targets[scheme + url[0]] = None
                self._place(url[1])
        for host in _WRITTEN_WWW.findall(text) if "www." in text else ():
            self._place(host)

    def add_texted(self, text: str) -> None:
        """Phones also make a link of a bare address."""
        self.add_written(text)
        for host in _HOST_AND_PATH.findall(text) if "/" in text else ():
            if (place := domain(host)) and place.has_known_tld:
                self._place(host)

    def add_marked_up(
        self, links: Sequence[tuple[str, str]], features: Sequence[tuple[str, str]]
    ) -> tuple[str, ...]:
        """Take in one view's links, images and forms, and return its traits."""
        traits = {f"markup:{kind}" for kind, _ in features if kind in ("image", "form")}
        base = next((address for kind, address in features if kind == "base"), "")
        others = [(to, "") for kind, to in features if kind in ("area", "form", "refresh")]
        domains: dict[str, None] = {}
        worded = set()
        for target, text in (*links, *others):
            place, kinds = self._followed.get((target, text, base)) or self._take(
                target, text, base
            )
            if place and not place.is_reserved:
                traits.update(kinds)
                worded.add(bool(text))
                if not place.is_address:
                    domains[place.registered] = None
        if worded == {False}:
            traits.add("link:only-on-images")
        for registered in list(domains)[:_MOST_DOMAINS]:
            traits.update((f"link:{registered}", f"link-tld:{registered.rpartition('.')[2]}"))
        for kind, address in features:
            if kind == "image" and address == "cid:":
                traits.add("markup:attached-image")
        return tuple(sorted(traits))

    def _take(self, target: str, text: str, base: str) -> tuple[Domain | None, list[str]]:
        place, path = self._follow(target, base)
        if place:
            self._compare(text, place)
        taken = self._followed[target, text, base] = (place, _kinds(place, path) if place else [])
        return taken

    def _follow(self, target: str, base: str) -> tuple[Domain | None, str]:
        target = target.strip()
        if not target.isprintable():
            target = target.translate(_IGNORED_IN_URLS)
        if target and not target.startswith("#"):
            self.targets[target] = None
        url = _URL.match(target)
        if not url and base and ":" not in target:
            url = _URL.match(base[:300] + target)
        if url:
            return self._place(url[1]), url[2]
        if target[:14].lower() == "data:text/html":
            self.signals.add("link-holds-a-page")
        return None, ""

    def _place(self, authority: str) -> Domain | None:
        user, _, host = authority.rpartition("@")
        place = domain(_PORT.sub("", host) if ":" in host else host)
        if place is None:
            return None
        if "%" in host or (user and _READS_AS_HOST.search(user)):
            self.signals.add("link-disguises-its-host")
        if place not in self.places:
            self.places.add(place)
            if place.is_address:
                if not place.is_reserved:
                    self.signals.add("link-to-ip-address")
            elif imitates := imitation(place):
                self.signals.add(f"link-{imitates}")
        return place

    def _compare(self, text: str, place: Domain) -> None:
        if not _DOT.search(text) or len(text := as_it_reads(text)) >= 2000:
            return
        written = _IS_A_PLACE.fullmatch(text)
        if not written and len(text) <= _LONGEST_PHRASE:
            written = _HOLDS_A_PLACE.search(text)
        if not written or not (named := domain(written[2])):
            return
        is_place = named.tld in PLAINLY_TLDS or bool(written[1])
        is_same = share_an_owner(named, place) or named.name == _OTHER_NAMES.get(place.registered)
        differs = not is_same or named.is_hosted != place.is_hosted
        if is_place and differs and (named.has_known_tld or named.is_reserved):
            self.misdirected.add((place, named))


def _kinds(place: Domain, path: str) -> list[str]:
    kinds = []
    if place.is_address:
        kinds.append("link:ip-address")
    elif place.registered in SHORTENERS:
        kinds.append("link:shortener")
    elif place.is_hosted:
        kinds.append("link:free-hosting")
    if len(path) > 40 and _RANDOM_PATH.search(path):
        kinds.append("link:long-random-path")
    return kinds
