"""Answers the mail server once for each message, at its end.

A milter has one set of header changes for all recipients. So the mail server keeps the largest
group that gets the same, and every other copy is written to the hold before it is taken away.
"""

import logging

from gateway.addresses import parse_ip
from gateway.advice import advise
from gateway.envelope import Client
from gateway.milter import wire
from gateway.milter.holding import hold_copies, is_from_the_hold
from gateway.milter.session import Mail, Session
from gateway.milter.settings import MilterSettings
from gateway.pipeline import Assessment, Pipeline
from gateway.plug import BadRequest, Connection, Plug
from gateway.policy import HeaderChanges
from gateway.reply import Reply
from gateway.smtp.settings import SmtpSettings
from gateway.store.history import Status
from gateway.store.hold import Hold
from gateway.store.threads import in_store_thread

_TRY_AGAIN = Reply(451, "4.3.0 The message cannot be checked just now")

log = logging.getLogger(__name__)


class Milter(Plug):
    def __init__(
        self,
        settings: MilterSettings,
        smtp: SmtpSettings,
        pipeline: Pipeline,
        hold: Hold,
        size_limit: int,
    ) -> None:
        super().__init__("milter", settings)
        self._settings = settings
        self._smtp = smtp
        self._pipeline = pipeline
        self._hold = hold
        self._size_limit = size_limit

    async def converse(self, connection: Connection) -> None:
        rest, terms, session = b"", None, None
        connection.idle = True
        while received := await connection.receive(self._settings.idle_timeout):
            connection.idle = False
            packets, rest = wire.split_packets(rest + received)
            for command, data in packets:
                if command == b"Q":
                    return
                if command == b"O":
                    terms = wire.Terms(data)
                    session = Session(self._size_limit, keeps_space=terms.keeps_space)
                    connection.writer.write(terms.reply)
                    continue
                if not (terms and session):
                    raise BadRequest("not the milter protocol")
                session.note(command, data)
                if command in terms.answered_steps:
                    connection.writer.write(wire.CONTINUE)
                elif command == b"E" and (mail := session.mail):
                    session.mail = None
                    connection.writer.write(await self._reply_to(mail, terms))
            connection.idle = not rest and not (session and session.mail)

    async def _reply_to(self, mail: Mail, terms: wire.Terms) -> bytes:
        try:
            return await self._answer(mail, terms)
        except Exception:
            log.exception("a message from the milter door could not be judged or held")
            return wire.refuse(_TRY_AGAIN)

    async def _answer(self, mail: Mail, terms: wire.Terms) -> bytes:
        if await is_from_the_hold(self._hold, mail):
            return wire.CONTINUE
        raw, pipeline = mail.content(), self._pipeline
        can_refuse = not _is_already_queued(mail.client)
        assessment = await pipeline.assess(raw, mail.envelope, "milter", can_refuse=can_refuse)
        if refusal := assessment.refusal:
            pipeline.record(assessment, "rejected", str(refusal))
            return wire.refuse(refusal)
        if not (mail.is_whole and mail.recipients and self._smtp.upstream):
            # A copy would be cut short or have no way back, so the mail server keeps them all.
            assessment = advise(assessment, pipeline.policy, can_refuse=False).assessment

        changes, kept = _largest_group(assessment)
        status: Status = "answered"
        if taken := assessment.decisions.keys() - kept:
            status = await self._take(assessment, taken)
        if changes is None:
            pipeline.record(assessment, status, "Taken from the mail server")
            return wire.DISCARD
        pipeline.record(assessment, status, f"Left with the mail server {mail.queue_id}".strip())
        deletions = [wire.delete_recipient(given) for to, given in mail.spellings if to in taken]
        return b"".join((*deletions, terms.header_edits(changes, mail.headers), wire.CONTINUE))

    async def _take(self, assessment: Assessment, taken: set[str]) -> Status:
        try:
            await in_store_thread(hold_copies, self._hold, assessment, taken, self._smtp.hostname)
        except Exception:
            self._pipeline.record(assessment, "deferred", str(_TRY_AGAIN))
            raise
        actions = {assessment.decisions[to].action for to in taken}
        return "quarantined" if actions == {"quarantine"} else "held"


def _largest_group(assessment: Assessment) -> tuple[HeaderChanges | None, list[str]]:
    groups: dict[HeaderChanges, list[str]] = {}
    for to, decision in assessment.decisions.items():
        if decision.action != "quarantine":
            groups.setdefault(decision.changes, []).append(to)
    return max(groups.items(), key=lambda group: len(group[1])) if groups else (None, [])


def _is_already_queued(client: Client) -> bool:
    """Postfix shows mail from its sendmail command as from loopback, port 0. It would bounce."""
    address = parse_ip(client.address)
    return bool(address and address.is_loopback and not client.port)
