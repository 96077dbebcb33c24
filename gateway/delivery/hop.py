"""What the relay needs of a place that takes mail."""

from collections.abc import Mapping
from typing import Protocol

from gateway.envelope import Envelope
from gateway.reply import Reply

# What we offer when the next hop does, with its EHLO argument.
Extensions = Mapping[str, str]
EVERY_EXTENSION: Extensions = {"8BITMIME": "", "SMTPUTF8": "", "DSN": ""}


class Delivery(Protocol):
    """One message on its way. Every failure comes back as a reply, never as an exception."""

    async def add_recipient(self, recipient: str, parameters: Mapping[str, str]) -> Reply: ...

    async def commit(self, content: bytes, *, partly: bool = False) -> dict[str, Reply]:
        """Send it, and return each recipient's reply.

        Without `partly`, a recipient who is refused before the content defers it for all.
        """

    def abort(self) -> None:
        """End it. Harmless after a commit."""


class Hop(Protocol):
    # Whether recipients may get different replies to the content, as under LMTP.
    replies_per_recipient: bool

    def begin(self, envelope: Envelope) -> Delivery:
        """Start a delivery to the envelope's recipients, and to those that are added."""

    async def extensions(self) -> Extensions: ...

    def close(self) -> None: ...
