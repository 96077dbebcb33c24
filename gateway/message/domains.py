"""Host names: who registered them, and what kind of place they are."""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from gateway.message.memo import Memo

_LONGEST_HOST = 255
_RESERVED_TLDS = (
    "example",
    "test",
    "invalid",
    "localhost",
    "local",
    "localdomain",
    "internal",
    "lan",
)
# A dotted word that ends in one of these reads as a site. Most others are files or products.
PLAINLY_TLDS = ("com", "net", "org", "gov", "cn", "de", "uk", "br", "fr", "nl", "jp")
_ADDRESS = re.compile(r"(?:0x[0-9a-f]++|\d++)(?:\.(?:0x[0-9a-f]++|\d++)){0,3}|\[[0-9a-f:.]++\]")
_HOST = re.compile(r"[\w-]++(?:\.[\w-]++)++")
_PRIVATE_ADDRESS = re.compile(r"(?:10|127|0|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01]))\.|\[::1\]")
_CONSONANT_RUN = re.compile(r"[bcdfghjklmnpqrstvwxz]{6}|q[bcdfghjkmnpvwxz]|[jxz][qjx]|[vw][qjx]")
_LETTER_THEN_DIGIT = re.compile(r"[a-z]\d")


def names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Under these, each subdomain or path has its own owner. The Public Suffix List knows many more.
_HOSTING = names("""
    googleapis.com amazonaws.com windows.net sites.google.com drive.google.com docs.google.com
    script.google.com storage.cloud.google.com forms.gle forms.office.com 1drv.ms backblazeb2.com
    digitaloceanspaces.com linodeobjects.com wasabisys.com aliyuncs.com myqcloud.com appdomain.cloud
    ipfs.io cloudflare-ipfs.com dweb.link weebly.com weeblysite.com wixsite.com godaddysites.com
    000webhostapp.com glitch.me telegra.ph mystrikingly.com jimdosite.com geocities.com tripod.com
    angelfire.com
""")
SHORTENERS = names("""
    bit.ly t.co tinyurl.com goo.gl ow.ly is.gd v.gd buff.ly rebrand.ly cutt.ly t.ly rb.gy tiny.cc
    shorturl.at s.id lnkd.in bit.do clck.ru u.to qrco.de me-qr.com t.cn url.cn dwz.cn suo.im
    surl.li x.gd shorturl.asia short.gy tiny.one snip.ly urlz.fr lc.cx encurtador.com.br abre.ai
""")
# Click counters of mailing services, and link checkers. These rewrite honest links all day.
_COUNTERS = names("""
    list-manage.com sendgrid.net mandrillapp.com mailgun.org awstrack.me pstmrk.it rs6.net
    hubspotlinks.com exct.net klclick.com mjt.lu createsend.com substack.com sparkpostmail.com
    klclick1.com klclick2.com klclick3.com klaviyomail.com cmail19.com cmail20.com sendibt2.com
    sendibt3.com sendibm1.com sendibm3.com convertkit-mail.com convertkit-mail2.com beehiiv.com
    iterable.com mlsend.com mlsend2.com aweber.com
""")
_CHECKERS = names("""
    urldefense.com proofpoint.com mimecast.com mimecastprotect.com deref-web.de deref-gmx.net
""")
FREEMAIL = names("""
    gmail googlemail yahoo ymail rocketmail hotmail outlook live msn aol icloud me mac gmx mail web
    proton protonmail pm zoho zohomail yandex tutanota tuta fastmail qq foxmail 163 126 yeah sina
    sohu 139 189 aliyun naver daum hanmail rediffmail libero laposte wp o2 seznam rambler bk inbox
    lycos excite netscape juno bol uol
""")


class Domain(NamedTuple):
    host: str
    # What its owner registered, such as "bbc.co.uk", and the name in that: "bbc".
    registered: str
    name: str = ""
    tld: str = ""
    is_address: bool = False
    # A documentation or private name, which says nothing about anyone.
    is_reserved: bool = False
    # Whether anyone can have a page or a name there.
    is_hosted: bool = False
    has_known_tld: bool = False

    @property
    def checks_links(self) -> bool:
        return self.registered in _CHECKERS or self.host.endswith(".protection.outlook.com")

    @property
    def rewrites_links(self) -> bool:
        return self.registered in _COUNTERS or self.checks_links


@cache
def _suffix_lists() -> tuple[Any, Any]:
    """The registries' suffixes, and those under which companies hand out names."""
    from publicsuffixlist import PSLFILE, PublicSuffixList

    sections = Path(PSLFILE).read_text("utf-8").split("// ===BEGIN PRIVATE DOMAINS===")
    public, private = (
        PublicSuffixList(section, accept_unknown=False, accept_encoded_idn=False)
        for section in sections
    )
    return public, private


def _domain(written: str) -> Domain | None:
    if not 0 < len(written) <= _LONGEST_HOST:
        return None
    host = unicodedata.normalize("NFKC", unquote(written)).lower().replace("。", ".").strip(".")
    if _ADDRESS.fullmatch(host):
        return Domain(host, host, is_address=True, is_reserved=bool(_PRIVATE_ADDRESS.match(host)))
    if not _HOST.fullmatch(host):
        return None
    labels = [_from_punycode(label) for label in host.split(".")]
    host = ".".join(labels)
    public, private = _suffix_lists()
    suffix = public.publicsuffix(host)
    registered = ".".join(labels[-(suffix or "").count(".") - 2 :])
    name = registered.partition(".")[0]
    reserved = labels[-1] in _RESERVED_TLDS or name == "example"
    hosted = registered in _HOSTING or host in _HOSTING or bool(private.privatesuffix(host))
    return Domain(host, registered, name, labels[-1], False, reserved, hosted, bool(suffix))


domain = Memo(_domain, most=8192, longest=_LONGEST_HOST).__getitem__


def _from_punycode(label: str) -> str:
    if not label.startswith("xn--"):
        return label
    try:
        decoded = label[4:].encode().decode("punycode")
    except UnicodeError:
        return label
    return decoded.lower() if decoded.isprintable() and decoded else label


def as_it_reads(text: str) -> str:
    """Without wide forms and invisible characters, which change no name for the eye."""
    if not text.isprintable():
        text = "".join(filter(str.isprintable, " ".join(text.split())))
    return unicodedata.normalize("NFKC", text)


def looks_random(word: str) -> bool:
    """Whether a lower-case name reads as machine-made."""
    return bool(_CONSONANT_RUN.search(word)) or len(_LETTER_THEN_DIGIT.findall(word)) >= 3
