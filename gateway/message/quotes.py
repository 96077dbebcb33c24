"""The rule that tells a sender's own words from what they quote."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Literal

from gateway.message.headers import Field
from gateway.message.mime import Part
from gateway.message.sender import Sender

_FEWEST_OWN_WORDS = 3
# Past this many, the rest of a text counts as one line.
_MOST_LINES = 100_000
_LONGEST_ATTRIBUTION = 300

_REPLY_SUBJECT = re.compile(
    r"(?:[\[【][^\]】]{0,60}+[\]】] ?){0,4}\[?"
    r"(?:re|fwd?|aw|wg|sv|tr|rv|enc|回[复覆復]|答[复覆復]|转发|轉[發寄])(?:\[\d++\])? ?[:：]",
    re.I,
)
_REPORTER = re.compile(r"mailer[- ]daemon|postmaster", re.I)

_LINE_END = re.compile(r"\n(?=[^\S\n]*+\S)")
# ">From " is how a mailbox file escapes a line of the sender's own.
_PREFIXED = re.compile(r"[ \t]*+>(?!From )")
_ORIGINAL = r"(?:original|forwarded) (?:message|mail)|(?:原始|[转轉][发發寄]的?)[邮郵]件(?:信息)?"
_MARKER = re.compile(
    rf"\s*+(?:[-_=]{{2,}}+\s*+(?:{_ORIGINAL})|(?:begin )?(?:{_ORIGINAL})\s*+[:：]?\s*+$"
    # A returned or pasted copy starts with the headers that it gathered on its way.
    r"|return-path: *+\S++\s*+$|received: *+\(?(?:from|by|qmail) |dkim-signature: )",
    re.I,
)
_FROM_LINE = re.compile(r"\s*+\*?(?:from|von|de|发件人|寄件者) ?[:：]", re.I)
_NEXT_FIELD = re.compile(
    r"\s*+\*?(?:sent|date|subject|gesendet|envoyé|enviado(?: el)?|发送时间|日期|寄件日期) ?[:：]",
    re.I,
)
_ATTRIBUTION = re.compile(
    r"(?:wrote|writes|said|schrieb\b.{0,80}|écrit|escribió|[写寫]道|^quoting\b.*) ?[:：]$", re.I
)
_ATTRIBUTION_START = re.compile(r"\s*+(?:On|Am|Le|El|在) .{0,20}\d")
# Most Chinese words have two characters. This is slow to compile, so only replies do that.
_WORD = r"[\u3040-\u9fff]{1,2}|[^\W\d_\u3040-\u9fff]++"

_QUOTE_CLASSES = frozenset(("gmail_quote", "moz-forward-container", "yahoo_quoted"))
_QUOTE_IDS = ("OLK_SRC_BODY_SECTION", "mail-editor-reference-message-container")


def may_quote(fields: list[Field], subject: str, sender: Sender, root: Part) -> bool:
    """Whether the headers call this a reply, a forward, or a delivery or abuse report."""
    return bool(
        _REPLY_SUBJECT.match(subject)
        or subject.endswith("(fwd)")
        or _REPORTER.fullmatch(sender.address.partition("@")[0])
        or _REPORTER.fullmatch(sender.name)
        or any(part.type == "multipart/report" for part in (root, *root.children[:1]))
        or any(name in (b"in-reply-to", b"references") for name, _ in fields)
    )


def element_quotes(tag: str, attributes: Mapping[str, str]) -> Literal["content", "rest", ""]:
    """Whether an HTML element marks its content as quoted, or the rest of the document."""
    if tag == "blockquote":
        return "content"
    if not attributes:
        return ""
    name = attributes.get("id", "")
    if name == "divRplyFwdMsg":
        return "rest"
    classes = attributes.get("class", "").split()
    return "content" if name in _QUOTE_IDS or not _QUOTE_CLASSES.isdisjoint(classes) else ""


def lines_of(text: str) -> list[str]:
    """Each line with its line end and the blank lines after it."""
    *ended, last = _LINE_END.split(text, _MOST_LINES)
    return [*[line + "\n" for line in ended], last]


def quoted_lines(lines: Sequence[str], marked_up: Sequence[bool] = ()) -> list[bool]:
    """Which lines are quoted or introduce a quote, given those that markup says are quoted."""
    quoted = list(marked_up) or [False] * len(lines)
    for index, line in enumerate(lines):
        if quoted[index] or _PREFIXED.match(line):
            quoted[index] = True
            _mark_attribution(lines, quoted, index)
        elif _MARKER.match(line) or (
            _FROM_LINE.match(line) and any(map(_NEXT_FIELD.match, lines[index + 1 : index + 4]))
        ):
            quoted[index:] = [True] * (len(lines) - index)
            break
    return quoted


def _mark_attribution(lines: Sequence[str], quoted: list[bool], first: int) -> None:
    if not first or quoted[first - 1]:
        return
    line = lines[first - 1].strip()
    if len(line) <= _LONGEST_ATTRIBUTION and _ATTRIBUTION.search(line):
        quoted[first - 1] = True
        # Clients wrap a long one.
        if first > 1 and not _ATTRIBUTION_START.match(line):
            quoted[first - 2] |= bool(_ATTRIBUTION_START.match(lines[first - 2]))


def has_words(own_text: str) -> bool:
    """Whether a sender says enough to be judged apart from what they quote."""
    return any(islice(re.finditer(_WORD, own_text), _FEWEST_OWN_WORDS - 1, None))
