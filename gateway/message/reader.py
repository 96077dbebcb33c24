"""The one way in which serving, training and attacks read a message."""

import email
import email.policy
from dataclasses import dataclass, field

from bs4 import BeautifulSoup

from gateway.message.content import Channel, Message, View
from gateway.message.limits import LimitExceeded, Limits


@dataclass(frozen=True, slots=True)
class Reader:
    limits: Limits = field(default_factory=Limits)
    # The authserv-ids whose Authentication-Results are believed.
    trusted_hosts: frozenset[str] = frozenset()
    # Our own subject tags, which must not become evidence.
    subject_tags: tuple[str, ...] = ()

    def read(self, raw: bytes, channel: Channel = "mail") -> Message:
        """Read an RFC 5322 message, or the UTF-8 text of an SMS. Raises only LimitExceeded."""
        if len(raw) > self.limits.size:
            raise LimitExceeded(f"the message is over the size limit of {self.limits.size} bytes")
        if channel == "sms":
            return Message("sms", (View(raw.decode(errors="replace")),))
        mail = email.message_from_bytes(raw)
        views = []
        for part in mail.walk():
            payload = part.get_payload(decode=True)
            if part.get_content_maintype() == "text" and isinstance(payload, bytes):
                text = payload.decode(errors="replace")
                if part.get_content_subtype() == "html":
                    views.insert(0, View(BeautifulSoup(text, "lxml").get_text(), "html"))
                else:
                    views.append(View(text))
        return Message("mail", tuple(views) or (View(""),), str(mail.get("Subject", "")))

    def is_heavy(self, raw: bytes) -> bool:
        """Whether reading this could hold up an event loop. A quick look, not a parse."""
        return len(raw) > 256 * 1024
