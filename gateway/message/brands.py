"""Brands that phishing imitates, and names made to look like theirs."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from gateway.message.domains import FREEMAIL, Domain

# Each line has the ways to write a brand, then the names of the domains that it sends from.
# Brands that are also everyday words or surnames are listed only with a qualifier.
_TABLE = """
paypal: paypal paypal-communication paypalobjects
microsoft, office 365, office365, onedrive, sharepoint, outlook team: microsoft microsoftonline
  office office365 sharepoint sharepointonline onedrive azure windows xbox microsoftstore
apple id, apple support, apple pay, apple store, icloud, itunes: apple itunes
google, gmail team: google youtube googlegroups googleapis googleusercontent googleblog withgoogle
amazon, prime video: amazon amazonaws amazonses aws primevideo audible amazonpay media-amazon
facebook, instagram, whatsapp, meta business, meta support: facebook facebookmail instagram
  whatsapp meta metamail fb
netflix: netflix
spotify: spotify spotifymail
disney: disney disneyplus
linkedin: linkedin
docusign: docusign
dropbox: dropbox dropboxmail
wetransfer: wetransfer
adobe: adobe adobesign adobelogin adobesystems
ebay: ebay
walmart: walmart
costco: costco
home depot: homedepot
lowe's, lowes: lowes
best buy, geek squad: bestbuy geeksquad
lidl: lidl
aldi: aldi
ikea: ikea
decathlon: decathlon
temu: temu temuemail
shein: shein sheinemail
aliexpress, alibaba: aliexpress alibaba alibabacloud
mercado livre, mercado libre, mercado pago: mercadolivre mercadolibre mercadopago
rakuten, 楽天: rakuten
booking.com: booking
airbnb: airbnb
mcafee: mcafee
norton antivirus, norton security, norton 360, lifelock: norton nortonlifelock lifelock
dhl: dhl dhlexpress
fedex: fedex
ups: ups upsemail
usps: usps
dpd: dpd
royal mail: royalmail
canada post: canadapost canadapost-postescanada
la poste, colissimo, chronopost: laposte colissimo chronopost
correios: correios
correos express: correos correosexpress
postnl: postnl
poste italiane: poste posteitaliane
wells fargo: wellsfargo
bank of america: bankofamerica bofa
chase bank, chase online, jpmorgan: chase jpmorgan jpmchase
citibank: citi citibank
capital one: capitalone
american express, amex: americanexpress aexp amex
mastercard: mastercard
hsbc: hsbc
barclays: barclays barclaycard
santander: santander
bbva: bbva
sparkasse: sparkasse
commerzbank: commerzbank
deutsche bank: db deutsche-bank
postbank: postbank
rabobank: rabobank
credit agricole: credit-agricole
bradesco: bradesco
itau: itau itau-unibanco
banco do brasil: bb
nubank: nubank
western union: westernunion
venmo: venmo
cash app: cash square squareup
revolut: revolut
coinbase: coinbase
binance: binance
metamask: metamask
trust wallet, trustwallet: trustwallet
ledger live: ledger
trezor: trezor
opensea: opensea
internal revenue service, irs: irs
hmrc: hmrc
alipay, 支付宝: alipay
taobao, 淘宝, 天猫: taobao tmall
京东: jd
微信, 腾讯: tencent wechat weixin
顺丰: sf-express
工商银行, icbc: icbc
建设银行: ccb
招商银行: cmbchina
农业银行: abchina
中国银行: boc bankofchina
"""
_ROWS = [line.split(": ") for line in _TABLE.replace("\n  ", " ").strip().splitlines()]
_OWN_NAMES = {
    spelling: frozenset(own.split()) for written, own in _ROWS for spelling in written.split(", ")
}
_ALL_OWN_NAMES = frozenset().union(*_OWN_NAMES.values())
_WORDS = re.compile(r"[a-z0-9'.]*[a-z0-9]")
_HAN_BRANDS = [spelling for spelling in _OWN_NAMES if not spelling.isascii()]
# Ordinary names that hold a brand's: Beijing's east holds 京东, and a start-up UPS.
_INNOCENT = re.compile(r"[北南东]京|银行业|\b(?:start|pop|meet|follow|push|pin|grown)[- ]ups\b")
_COMMON_TLDS = ("com", "net", "org", "gov")
_BRAND_TLDS = ("google", "microsoft", "apple", "amazon", "aws", "barclays", "hsbc", "dhl")
_FREE_TLDS = ("tk", "ml", "ga", "cf", "gq", "cc", "pw", "ws", "su")

_SPACED_OUT = re.compile(r"(?<=\b[a-z]) (?=[a-z]\b)")
_NAME_BREAK = re.compile(r"[-_]|secur(?:e|ity)|log[io]n|signin|verify|account|support|billing")

_LOOK_ALIKES = str.maketrans("аеорсухіјѕԁԛԝһӏкмтвнαορνικτυɡı", "aeopcyxijsdqwhlkmtbhaopviktugi")
_SAME_SHAPE = str.maketrans("01i35", "olles")


def _latin(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKD", text).lower().translate(_LOOK_ALIKES)
    return "".join(each for each in plain if unicodedata.category(each) not in ("Mn", "Cf"))


@lru_cache(maxsize=1024)
def _shape(name: str) -> str:
    return _latin(name).translate(_SAME_SHAPE).replace("rn", "m").replace("vv", "w")


_BRAND_SHAPES = {_shape(spelling): spelling for spelling in _OWN_NAMES}
# Shorter names turn up by chance.
_IMITATED = {
    _shape(name): name
    for spelling, own in _OWN_NAMES.items()
    for name in own
    if len(name) >= 6 and name == spelling.replace(" ", "")
} | {_shape(name): name for name in ("apple", "icloud", "usps", "fedex", "dhl")}
_DOUBLED = re.compile(r"(.)(?=\1)")
_UNDOUBLED = {_DOUBLED.sub("", shape) for shape in _IMITATED}


def _shortened(name: str) -> set[str]:
    """Two names are a slip of the finger apart if these sets meet."""
    return {name, *(name[:cut] + name[cut + 1 :] for cut in range(1, len(name)))}


_TYPOS = {typo for shape in _IMITATED if len(shape) >= 8 for typo in _shortened(shape)}


@lru_cache(maxsize=1024)
def claimed_brands(text: str) -> tuple[str, ...]:
    latin = _SPACED_OUT.sub("", _INNOCENT.sub(" ", _latin(text)))
    words = _WORDS.findall(_shape(latin))
    # As in "PayPal.com" and "Amazon's".
    stems = (re.split("[.']", word)[0] for word in words if not word.isalnum())
    phrases = (*words, *stems, *map(" ".join, pairwise(words)))
    found = [_BRAND_SHAPES[phrase] for phrase in phrases if phrase in _BRAND_SHAPES]
    return (*found, *(each for each in _HAN_BRANDS if each in latin))


def belongs_to(brand: str, place: Domain) -> bool:
    if place.tld in _BRAND_TLDS:
        return place.tld in _OWN_NAMES[brand] and not place.is_hosted
    return place.name in _OWN_NAMES[brand] and _is_usual(place) and not place.is_hosted


def _is_usual(place: Domain) -> bool:
    """We know a brand's names, but not each of its countries."""
    return place.tld in _COMMON_TLDS or (len(place.tld) == 2 and place.tld not in _FREE_TLDS)


def share_an_owner(one: Domain, other: Domain) -> bool:
    """Whether they seem to, as a company's domains in several countries do."""
    if one.registered == other.registered:
        return True
    return one.name == other.name and _is_usual(one) and _is_usual(other)


def looks_like(place: Domain, original: Domain) -> bool:
    return place.name != original.name and _shape(place.name) == _shape(original.name)


@lru_cache(maxsize=2048)
def imitation(place: Domain) -> str | None:
    """How this domain passes for another, if it does."""
    is_known = place.name in _ALL_OWN_NAMES or place.name in FREEMAIL
    if (is_known and _is_usual(place)) or place.tld in _BRAND_TLDS:
        return None
    shape = _shape(place.name)
    is_typo = _DOUBLED.sub("", shape) in _UNDOUBLED or not _TYPOS.isdisjoint(_shortened(shape))
    if place.name in _IMITATED.values():
        return "brand-in-domain"
    if is_typo or _mixes_scripts(place.name):
        return "look-alike-domain"
    for word in _NAME_BREAK.split(place.name):
        if brand := _IMITATED.get(_shape(word)):
            return "brand-in-domain" if word == brand else "look-alike-domain"
    # As in paypal.com.example.net.
    labels = place.host.removesuffix(place.registered).split(".")
    if any(_shape(a) in _IMITATED and b in _COMMON_TLDS for a, b in pairwise(labels)):
        return "brand-in-domain"
    return None


def _mixes_scripts(name: str) -> bool:
    if name.isascii():
        return False
    scripts = {unicodedata.name(each, "").partition(" ")[0] for each in name if each.isalpha()}
    return len(scripts & {"LATIN", "CYRILLIC", "GREEK", "ARMENIAN"}) > 1
