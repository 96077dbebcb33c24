"""A real message, opened up so that its text can be replaced and all else stays.

Headers, tags, link targets and attachments are copied. The subject and each inline text part are
written back as they were labelled, or as UTF-8 if the new text needs it.
"""

import base64
import binascii
import email
import email.message
import email.policy
import html
import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from email.generator import BytesGenerator
from email.header import Header
from io import BytesIO
from typing import Literal, Self

from gateway.message import Channel
from gateway.message.charsets import decode

# Tags, comments and the elements whose content is not text. An unclosed one runs to the end.
_MARKUP = re.compile(
    r"""(<!--.*?(?:-->|\Z)
      |<style\b.*?(?:</style\s*>|\Z)|<script\b.*?(?:</script\s*>|\Z)
      |<[a-z/!?](?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*+(?:>|\Z))""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_LONGEST_LINE = 998  # RFC 5322, section 2.1.1
_KEPT_PARAMETER = re.compile(
    r""";\s*(?:name|format|delsp)\s*=\s*(?:"[^"]*"|[^;]*)""", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Text:
    """The subject or a body part, as runs of text with a piece of markup between each two."""

    kind: Literal["subject", "plain", "html"]
    runs: tuple[str, ...]
    markup: tuple[str, ...] = ()

    @classmethod
    def from_html(cls, source: str) -> Self:
        pieces = _MARKUP.split(source)
        return cls("html", tuple(map(html.unescape, pieces[::2])), tuple(pieces[1::2]))

    @classmethod
    def verbatim(cls, source: str) -> Self:
        return cls("html", ("", ""), (source,))

    def as_html(self) -> "Text":
        if self.kind != "plain":
            return self
        lines = self.runs[0].split("\n")
        return Text("html", tuple(lines), ("<br>\n",) * (len(lines) - 1))

    def rewritten(self, change: Callable[[str], str]) -> Self:
        return replace(self, runs=tuple(map(change, self.runs)))

    def padded(self, before: str, after: str) -> Self:
        if self.kind == "subject" or not (before or after):
            return self
        if self.kind == "plain":
            return replace(self, runs=("\n".join(filter(None, (before, self.runs[0], after))),))
        tags = [tag[:6].lower() for tag in self.markup]
        first = next((i + 1 for i, tag in enumerate(tags) if tag.startswith("<body")), 0)
        last = next((i for i, tag in enumerate(tags) if tag == "</body" and i >= first), len(tags))
        runs, markup = list(self.runs), list(self.markup)
        if after:
            runs[last + 1 : last + 1] = after, ""
            markup[last:last] = "<div>", "</div>"
        if before:
            runs[first:first] = "", before
            markup[first:first] = "<div>", "</div>"
        return replace(self, runs=tuple(runs), markup=tuple(markup))

    def __str__(self) -> str:
        if self.kind != "html":
            return self.runs[0]
        return "".join(
            html.escape(run, quote=False) + tag
            for run, tag in zip(self.runs, (*self.markup, ""), strict=True)
        )


class _Verbatim(email.policy.Compat32):
    """Writes each header as it was read, where the stock policy would fold it anew."""

    def fold_binary(self, name: str, value: str) -> bytes:
        lines = f"{name}: {value}".replace("\r\n", "\n") + "\n"
        return lines.replace("\n", self.linesep).encode("ascii", "surrogateescape")


class Source:
    def __init__(self, raw: bytes, channel: Channel, subject: str) -> None:
        self.channel = channel
        if channel == "sms":
            self.texts = [Text("plain", (decode(raw, "utf-8"),))]
            return
        newline = "\r\n" if raw.partition(b"\n")[0].endswith(b"\r") else "\n"
        self._mail = email.message_from_bytes(raw, policy=_Verbatim(linesep=newline))
        self.texts = [Text("subject", (subject,)), *map(_text_of, _inline_texts(self._mail))]

    def write(self, texts: list[Text]) -> bytes:
        """The message with these texts in place of its own."""
        if self.channel == "sms":
            return str(texts[0]).encode(errors="replace")
        subject, *bodies = texts
        mail = deepcopy(self._mail)
        if "Subject" in mail:
            mail.replace_header("Subject", _encoded_header(str(subject)))
        for part, text in zip(_inline_texts(mail), bodies, strict=True):
            _fill(part, text)
        written = BytesIO()
        BytesGenerator(written, mangle_from_=False).flatten(mail)
        return written.getvalue()


def _inline_texts(mail: email.message.Message) -> list[email.message.Message]:
    return list(filter(_is_inline_text, mail.walk()))


def _is_inline_text(part: email.message.Message) -> bool:
    if part.is_multipart() or part.get_content_disposition() == "attachment":
        return False
    # A multipart whose boundary never appears is shown as text.
    return part.get_content_maintype() == "multipart" or part.get_content_type() in (
        "text/plain",
        "text/html",
    )


def _content(part: email.message.Message) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _text_of(part: email.message.Message) -> Text:
    text = decode(_content(part), part.get_content_charset("")).replace("\r\n", "\n")
    return Text.from_html(text) if part.get_content_subtype() == "html" else Text("plain", (text,))


def _fill(part: email.message.Message, text: Text) -> None:
    """Labels change only where the new text needs it, since a model may weigh them."""
    source = str(text)
    if text.kind == "html" and _content(part).isascii():
        source = source.encode("ascii", "xmlcharrefreplace").decode()
    content = source.encode(errors="replace")
    charset = part.get_content_charset("")
    fits = charset == "utf-8" or (content.isascii() and decode(content, charset) == source)
    if not fits or (text.kind == "html") != (part.get_content_subtype() == "html"):
        kept = "".join(_KEPT_PARAMETER.findall(str(part.get("Content-Type", ""))))
        label = f"text/{text.kind}; charset=utf-8{kept.encode('ascii', 'ignore').decode()}"
        _set_header(part, "Content-Type", label)
    encoding = str(part.get("Content-Transfer-Encoding", "7bit")).strip().lower()
    if encoding == "base64":
        content = base64.encodebytes(content)
    elif encoding not in ("7bit", "8bit") or (
        _faults(content, encoding) - _faults(_content(part), encoding)
    ):
        content = binascii.b2a_qp(content)
        _set_header(part, "Content-Transfer-Encoding", "quoted-printable")
    part.set_payload(content.decode("ascii", "surrogateescape"))


def _faults(content: bytes, encoding: str) -> set[str]:
    """The rules that this content breaks if it is sent as it is. Spam often does already."""
    broken = {
        "not ASCII": encoding == "7bit" and not content.isascii(),
        "long lines": max(map(len, content.split(b"\n"))) > _LONGEST_LINE,
    }
    return {rule for rule, is_broken in broken.items() if is_broken}


def _set_header(part: email.message.Message, name: str, value: str) -> None:
    if name in part:
        part.replace_header(name, value)
    else:
        part[name] = value


def _encoded_header(text: str) -> str:
    if (
        text.isascii()
        and text.isprintable()
        and len(text) < _LONGEST_LINE - 20
        and "=?" not in text
    ):
        return text
    return Header(text.encode(errors="replace"), "utf-8", header_name="Subject").encode()
