"""The one way in which serving, training and attacks read a message."""

import shutil
from dataclasses import dataclass, field
from importlib.util import find_spec

from gateway.errors import HauberkError
from gateway.extras import install_command
from gateway.message.body import Body
from gateway.message.charsets import decode
from gateway.message.content import Channel, Message, View
from gateway.message.headers import decode_words, field_text, header_fields, sent_fields
from gateway.message.limits import KIB, Heavy, Limits
from gateway.message.links import Links
from gateway.message.mime import MimeParser
from gateway.message.quotes import may_quote
from gateway.message.routing import routing_tokens
from gateway.message.sender import (
    authentication_signals,
    diverts_replies,
    imitates_recipient,
    parse_sender,
    sender_signals,
    sender_traits,
    subject_traits,
)

_LIGHT_SIZE = 128 * KIB
# Folding words that no cache has seen takes far longer than reading them.
_LIGHT_TEXT = 40 * KIB
_READ_FIELDS = (b"subject", b"from", b"to", b"reply-to", b"message-id", b"authentication-results")


@dataclass(frozen=True, slots=True)
class Reader:
    limits: Limits = field(default_factory=Limits)
    # The authserv-ids whose Authentication-Results are believed.
    trusted_hosts: frozenset[str] = frozenset()
    # Our own subject tags, which must not become evidence.
    subject_tags: tuple[str, ...] = ()
    # Whether to read the text in images.
    ocr: bool = False

    def __post_init__(self) -> None:
        if self.ocr and not (find_spec("pytesseract") and shutil.which("tesseract")):
            raise HauberkError(f"OCR needs the tesseract program and `{install_command('ocr')}`")

    def read(self, raw: bytes, channel: Channel = "mail") -> Message:
        """Read an RFC 5322 message, or the UTF-8 text of an SMS. Raises only LimitExceeded."""
        self.limits.check("size", len(raw))
        return self._read_sms(raw) if channel == "sms" else self._read_mail(raw, light=False)

    def read_if_light(self, raw: bytes, channel: Channel = "mail") -> Message | None:
        """As `read`, but None if judging it could hold up an event loop or crash in native code."""
        self.limits.check("size", len(raw))
        if len(raw) > _LIGHT_SIZE:
            return None
        try:
            message = self._read_sms(raw) if channel == "sms" else self._read_mail(raw, light=True)
        except Heavy:
            return None
        return None if len(raw) > _LIGHT_TEXT and _text_bytes(message) > _LIGHT_TEXT else message

    def _read_sms(self, raw: bytes) -> Message:
        text = decode(raw, "utf-8").replace("\0", "")
        self.limits.check("text", len(text))
        links = Links()
        links.add_texted(text)
        return Message(
            "sms", (View(text),), signals=tuple(sorted(links.signals)), links=tuple(links.targets)
        )

    def _read_mail(self, raw: bytes, *, light: bool) -> Message:
        parser = MimeParser(self.limits, light)
        root = parser.parse(raw)
        fields = header_fields(root.head)
        charset = next((leaf.charset for leaf in root.leaves() if leaf.charset), "")

        shown: dict[bytes, list[str]] = {name: [] for name in _READ_FIELDS}
        for name, raw_field in fields:
            if name in shown:
                shown[name].append(field_text(raw_field, charset))

        # Of a repeated field, some clients show the first and some the last.
        subjects = dict.fromkeys(self._untagged(decode_words(each)) for each in shown[b"subject"])
        subject = " ".join(subjects)
        senders = list(dict.fromkeys(shown[b"from"])) or [""]
        sender = parse_sender(senders[0])
        body = Body(self.limits, self.ocr, may_quote(fields, subject, sender, root), light)
        views = body.views(root)

        signals = body.signals | body.links.signals | sender_signals(sender, subject, body.links)
        if len(senders) > 1 or len(subjects) > 1:
            signals.add("repeated-from-or-subject")
        if any(diverts_replies(sender, parse_sender(each)) for each in shown[b"reply-to"]):
            signals.add("replies-go-to-other-freemail")
        if shown[b"to"] and imitates_recipient(sender, parse_sender(shown[b"to"][0])):
            signals.add("sender-look-alike-domain")
        if len(parser.defects) > (parser.enclosed_defects if body.quotes_messages else 0):
            signals.add("malformed-mime")
        if self.trusted_hosts:
            signals |= authentication_signals(shown[b"authentication-results"], self.trusted_hosts)
        return Message(
            "mail",
            views,
            subject,
            sender.address,
            sender.name,
            message_id=next(iter(shown[b"message-id"]), ""),
            hidden="\n".join(body.hidden),
            traits=(*sender_traits(senders[0]), *subject_traits(subject)),
            signals=tuple(sorted(signals)),
            routing=routing_tokens(sent_fields(fields)),
            links=tuple(body.links.targets | body.quoted_links.targets),
            notes=tuple(dict.fromkeys((*parser.defects, *body.notes))),
            may_quote=body.may_quote,
        )

    def _untagged(self, subject: str) -> str:
        for tag in filter(None, map(str.strip, self.subject_tags)):
            if tag in subject:
                # A reply carries the tag further in.
                subject = " ".join(f" {subject} ".replace(f" {tag} ", " ").split())
                subject = subject.removeprefix(tag).lstrip()
        return subject


def _text_bytes(message: Message) -> int:
    return len((message.text + message.sender_name).encode(errors="replace"))
