"""Links and mail addresses as tokens: what they are and whose they are, but no path."""

import re
from collections.abc import Iterator

from gateway.scoring.canonical.token import Token, token

# A name without a scheme, "www." or a path must end in one of these: "ok.call me" is no link.
_PLAIN_ENDINGS = "com|net|org|edu|gov|info|biz|xyz|top|icu|vip|cn|uk|ru|de|fr|br|nl|jp|io|ly|cc"
_NAME = r"(?:[a-z0-9-]{1,63}\.){1,8}"
_IN_PATH = "[!#-;=?-~]"
_PATH = rf"(?:[/?#:]{_IN_PATH}*)?"
LINK = re.compile(
    rf"""
    (?:h[tx]{{2}}ps?|ftp)://(?:[!$-.0-;=A-~]{{0,200}}@)?(?P<url>[a-z0-9._-]*){_PATH}
    | (?<![a-z0-9_+-])(?:
        [a-z0-9_+-][a-z0-9._+=-]{{0,63}}@(?P<address>{_NAME}[a-z]{{2,24}})
        | (?P<name>www\.{_NAME}[a-z]{{2,24}}
            | {_NAME}(?:(?:{_PLAIN_ENDINGS})(?![a-z0-9-])|[a-z]{{2,6}}(?=/))
        ){_PATH}
    )
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
# A quick test that spares most text the search above.
MAY_HOLD_LINK = re.compile(
    rf"://|@|\.(?ai:(?<=www\.)|(?:{_PLAIN_ENDINGS})(?![a-z0-9-])|[a-z]{{2,6}}/)"
)
# A link that stands alone, and all of it that tokens are made from.
UP_TO_PATH = re.compile(rf"[<(\[]?(https?://[A-Za-z0-9._-]*+)[/?#]{_IN_PATH}*+>?[.,)]*+")
_RESERVED = frozenset(("example", "invalid", "localhost", "test"))  # RFC 2606
_TELLING_LABEL = re.compile(r"[a-z]{1,24}|\d{3,5}")
_LABELS_KEPT = 3


def link_tokens(link: re.Match[str]) -> Iterator[Token]:
    yield token("<address>" if link["address"] else "<link>")
    host = (link["url"] or link["address"] or link["name"] or "").lower().strip(".")
    *labels, ending = host.removeprefix("www.").split(".")
    if not labels or ending in _RESERVED or "example" in labels[-2:]:
        return
    if ending.isdigit():
        yield token("<host:numeric>")
        return
    for label in labels[-_LABELS_KEPT:]:
        for part in filter(None, label.split("-", _LABELS_KEPT)):
            yield token(f"<host:{part}>" if _TELLING_LABEL.fullmatch(part) else "<host:code>")
    yield token(f"<tld:{ending[:24]}>")
