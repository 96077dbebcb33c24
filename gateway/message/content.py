"""What a recipient sees of a message.

A message is judged by its worst view, and a signal can only count against it. So adding a part,
or hiding text in one, can never lower a score, as long as a reader keeps to two rules: a view
holds only what is visible in its own part, and no addition to a message removes a signal.

The exception is a message that `may_quote`. What it quotes is not its sender's, so it stands apart
in "quote" views and gives no signal. There, added words can move text and signals into a quote.
"""

from dataclasses import dataclass
from typing import Literal

Channel = Literal["mail", "sms"]
CHANNELS: tuple[Channel, ...] = ("mail", "sms")
Kind = Literal["plain", "html", "attachment", "quote"]


@dataclass(frozen=True, slots=True)
class View:
    """One thing that a client may show: an alternative of the body, an attachment, a quote."""

    text: str
    kind: Kind = "plain"
    # Neutral facts from this view's markup, such as "link:example.org". Never from its words.
    traits: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Message:
    channel: Channel
    # Never empty. The first is the body as most clients show it, and is never a quote.
    views: tuple[View, ...]
    subject: str = ""
    sender: str = ""
    sender_name: str = ""
    message_id: str = ""
    # Text that the markup keeps from the eye. It is shown to admins and never scored.
    hidden: str = ""
    # Neutral facts about the sender that hold at any site, such as "from-tld:org".
    traits: tuple[str, ...] = ()
    # Suspicious facts, such as "link-text-names-other-domain".
    signals: tuple[str, ...] = ()
    # Header tokens that help a site's own model and mislead one that travels.
    routing: tuple[str, ...] = ()
    # Where its visible links lead, in full. Never scored.
    links: tuple[str, ...] = ()
    # What was skipped because it could not be read.
    notes: tuple[str, ...] = ()
    # Its headers call it a reply, a forward or a report. No other message has "quote" views.
    may_quote: bool = False

    @property
    def text(self) -> str:
        """The subject and every view, quotes too, for showing and for comparing messages."""
        return "\n".join(filter(None, (self.subject, *(view.text for view in self.views))))
