"""Header changes as data, and their application to a message's bytes. Every other byte stays."""

import base64
import re
from dataclasses import dataclass
from functools import cache

from gateway.message.headers import header_block

OWN_HEADERS = ("X-Hauberk-Model", "X-Hauberk-Observed", "X-Hauberk-Released")
SPAM_HEADERS = ("X-Spam-Status", "X-Spam-Level", "X-Spam-Flag")


@cache
def _fields(*names: str) -> re.Pattern[bytes]:
    """Matches a field with the line feed before it, which is much faster to find than a ^."""
    choice = "|".join(map(re.escape, names)).encode()
    return re.compile(rb"(\n(?:%s)[ \t]*:[ \t]*)([^\n]*(?:\n[ \t][^\n]*)*)" % choice, re.IGNORECASE)


def header_values(head: bytes, name: str) -> list[bytes]:
    """The value of each field of this name, top first, still folded."""
    return [value.strip() for _, value in _fields(name).findall(b"\n" + head)]


def tag_subject(value: bytes, tag: str) -> bytes:
    """A raw Subject value with the tag before it. Encoded words stay as they are."""
    bare = spaced = tag.encode()
    if not tag.isascii():
        bare, spaced = (b"=?UTF-8?B?%s?=" % base64.b64encode(t) for t in (bare, bare + b" "))
    subject = value.lstrip()
    if subject.startswith((bare, spaced)):
        return value
    # White space between two encoded words is not shown (RFC 2047 6.2), so it goes inside.
    return (spaced if subject.startswith(b"=?") else bare) + b" " + value


@dataclass(frozen=True, slots=True)
class HeaderChanges:
    # Every incoming field with one of these names goes.
    remove: tuple[str, ...] = ()
    # These go on top, in this order.
    add: tuple[tuple[str, str], ...] = ()
    # Goes before each Subject by `tag_subject`. A message without one gets it as its Subject.
    subject_tag: str | None = None

    def for_quarantine(self) -> "HeaderChanges":
        """Such a copy arrives only if someone releases it, and must not then be filed as junk."""
        added = dict(self.add)
        added.pop("X-Spam-Flag", None)
        if status := added.get("X-Spam-Status"):
            added |= {"X-Spam-Status": status.replace("Yes", "No", 1), "X-Spam-Level": ""}
        return HeaderChanges(self.remove, (*added.items(), ("X-Hauberk-Released", "quarantine")))

    def apply(self, raw: bytes, above: bytes = b"") -> bytes:
        """The changed message, with new lines ending as its own do. `above` goes first."""
        first_end = raw.find(b"\n")
        newline = b"\n" if first_end >= 0 and not raw.endswith(b"\r", 0, first_end) else b"\r\n"
        block = header_block(raw)
        added = [f"{name}: {value}".encode() + newline for name, value in self.add]
        kept = b"\n" + block
        if self.remove:
            kept = _fields(*self.remove).sub(b"", kept)
        if tag := self.subject_tag:
            kept, found = _fields("Subject").subn(lambda m: m[1] + tag_subject(m[2], tag), kept)
            if not found:
                added.append(b"Subject: " + tag_subject(b"", tag).strip() + newline)
        # Joining plain bytes lets go of the interpreter, so a thread can copy a huge message.
        rest = (raw,) if kept[1:] == block else (kept[1:], memoryview(raw)[len(block) :])
        return b"".join((above, *added, *rest))
