"""Which next hop a recipient's mail goes to."""

import asyncio
from pathlib import Path

from gateway.addresses import patterns_for
from gateway.delivery.hop import Extensions, Hop
from gateway.delivery.maildir import MaildirHop
from gateway.delivery.smtp_hop import SmtpHop, common_extensions
from gateway.envelope import Envelope
from gateway.reply import Reply
from gateway.smtp.settings import SmtpSettings


class Router:
    def __init__(self, settings: SmtpSettings, state: Path, instance: str) -> None:
        """`instance` is a word in our own greeting, by which a loop is seen before it starts."""
        # Routes with the same settings are one hop, so that their recipients can share a message.
        hops = {
            hop: SmtpHop(hop, settings.hostname, instance)
            for hop in (settings.upstream, *settings.routes.values())
            if hop
        }
        self._routes = {scope: hops[hop] for scope, hop in settings.routes.items()}
        self._default: Hop = (
            hops[settings.upstream] if settings.upstream else MaildirHop(state / "Maildir")
        )
        self._hops = list({self._default, *hops.values()})

    def hop_for(self, recipient: str) -> Hop:
        scopes = patterns_for(recipient) if self._routes else ()
        return next((self._routes[s] for s in scopes if s in self._routes), self._default)

    async def extensions(self) -> Extensions:
        """What every next hop can carry."""
        if len(self._hops) == 1:
            return await self._default.extensions()
        return common_extensions(await asyncio.gather(*(hop.extensions() for hop in self._hops)))

    async def send(self, envelope: Envelope, content: bytes) -> dict[str, Reply]:
        """Deliver to whoever will take it, and return each recipient's reply.

        Each step has its timeout and the whole has none: to cut off a next hop that is still in
        time would make a duplicate, and another at every retry.
        """
        by_hop: dict[Hop, list[str]] = {}
        for recipient in envelope.recipients:
            by_hop.setdefault(self.hop_for(recipient), []).append(recipient)
        sent = await asyncio.gather(
            *(
                hop.begin(envelope.only(*group)).commit(content, partly=True)
                for hop, group in by_hop.items()
            )
        )
        return {to: reply for replies in sent for to, reply in replies.items()}

    def close(self) -> None:
        for hop in self._hops:
            hop.close()
