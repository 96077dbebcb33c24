"""SMS carried in mail: which messages are texts, and which of their lines the sender wrote."""

import re
from collections.abc import Iterable

from pydantic import Field, model_validator

from gateway.addresses import Networks, Pattern, covers, within
from gateway.envelope import Envelope
from gateway.message import Message
from gateway.section import Section

# Ten concatenated parts. Anything longer is no SMS, whatever its addresses claim.
_LONGEST_TEXT = 1600
_LONGEST_WRAPPER_LINE = 300

_NUMBER = r"\+?\(?\d[\d ()-]{2,20}"
_TIME = r"\d[\d:/.,TZ+ 年月日-]{3,40}([AP]M)?"
# Each admits only a number or a time, so that no words can hide in a wrapper line.
_USUAL_WRAPPER = (
    rf"(new |incoming )?(sms|text|message|text message) (from|to):? ?{_NUMBER}:?",
    rf"(from|to|sender|number|phone|sim|发件人|发送者|来自|号码|卡槽) ?[:：] ?{_NUMBER}",
    rf"(received|sent|date|time|时间|接收时间)( at| on)? ?[:：]? ?{_TIME}",
    r"(message|text|内容) ?[:：]",
    r"[-_=*]{2,}",
)


class Bridge(Section):
    senders: frozenset[Pattern] = Field(
        default=frozenset(), description="Mail from these addresses or domains carries a text."
    )
    recipients: frozenset[Pattern] = Field(
        default=frozenset(), description="Mail to these addresses or domains becomes a text."
    )
    clients: Networks = Field(
        default=(), description="If given, `senders` count only when they connect from here."
    )
    wrapper: tuple[re.Pattern[str], ...] = Field(
        default=(),
        description="Regular expressions for more whole lines that the forwarder adds. If one has "
        "a group called text, that part of the line is kept.",
    )
    score_subject: bool = Field(default=False, description="The subject is part of the text.")

    @model_validator(mode="after")
    def _names_an_address(self) -> "Bridge":
        if not self.senders and not self.recipients:
            raise ValueError("a bridge needs senders or recipients")
        return self

    def sent(self, envelope: Envelope, author: str) -> bool:
        named = covers(self.senders, envelope.sender) or covers(self.senders, author)
        return named and (not self.clients or within(self.clients, envelope.client.address))

    def texts(self, message: Message) -> list[str]:
        """The text in each view of the message; none if it cannot be an SMS."""
        bodies = [body for view in message.views if (body := self._unwrapped(view.text))]
        if self.score_subject or not bodies:
            subject = self._unwrapped(message.subject)
            bodies = [f"{subject}\n{body}".strip() for body in bodies or [""]]
        if any(len(body) > _LONGEST_TEXT for body in bodies):
            return []
        return list(dict.fromkeys(bodies))

    def _unwrapped(self, text: str) -> str:
        if len(text) > 10 * _LONGEST_TEXT:
            return text
        lines = filter(None, map(str.strip, text.splitlines()))
        return "\n".join(filter(None, map(self._own_part, lines)))

    def _own_part(self, line: str) -> str:
        for pattern in self.wrapper:
            if found := pattern.fullmatch(line):
                return found.groupdict().get("text") or ""
        is_wrapper = len(line) < _LONGEST_WRAPPER_LINE and re.fullmatch(
            "|".join(_USUAL_WRAPPER), line, re.IGNORECASE
        )
        return "" if is_wrapper else line


def find_bridge(
    bridges: Iterable[Bridge], envelope: Envelope, author: str
) -> tuple[Bridge, bool] | None:
    """The bridge that carries this message, and whether anyone also gets it as ordinary mail."""
    for bridge in bridges:
        if bridge.sent(envelope, author):
            return bridge, False
        bridged = [covers(bridge.recipients, to) for to in envelope.recipients]
        if any(bridged):
            return bridge, not all(bridged)
    return None
