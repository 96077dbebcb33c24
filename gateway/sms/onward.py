"""Sends held texts on. The hold keeps the bare text, so that it can be shown and learned."""

import asyncio
import hmac
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, replace
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from functools import partial
from typing import TYPE_CHECKING, Self

from gateway.delivery.retries import Sender
from gateway.delivery.router import Router
from gateway.envelope import Client, Envelope
from gateway.policy import HeaderChanges
from gateway.reply import Reply
from gateway.sms.settings import Source
from gateway.smtp.trace import received
from gateway.store.hold import Copy

if TYPE_CHECKING:
    import httpx

_WEBHOOK_SECONDS = 30
# httpx times each read alone, so an answer that trickles in could take for ever.
_WHOLE_POST_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Slip:
    """What travels with a held text, as a parameter of its envelope."""

    recipient: str
    vendor_id: str
    fields: Mapping[str, str]
    action: str
    model: str
    headers: Sequence[Sequence[str]]
    subject_tag: str | None

    def attached_to(self, envelope: Envelope) -> Envelope:
        return replace(envelope, parameters={"SLIP": json.dumps(asdict(self))})

    @classmethod
    def of(cls, copy: Copy) -> Self:
        return cls(**json.loads(copy.envelope.parameters["SLIP"]))


def destination(name: str) -> str:
    return f"sms:{name}"


@asynccontextmanager
async def text_senders(
    sources: Mapping[str, Source], router: Router, hostname: str
) -> AsyncIterator[dict[str, Sender]]:
    """For `Retries`: a sender for each source's destination."""
    if not sources:
        yield {}
        return
    import httpx

    async with httpx.AsyncClient(timeout=_WEBHOOK_SECONDS, trust_env=False) as client:
        yield {
            destination(name): partial(_mail, router, hostname, source.mailbox)
            if source.mailbox
            else partial(_post, client, name, source)
            for name, source in sources.items()
        }


async def _post(
    client: "httpx.AsyncClient", name: str, source: Source, copy: Copy, raw: bytes
) -> Reply:
    import httpx

    slip = Slip.of(copy)
    payload = {
        "id": copy.history_id,
        "source": name,
        "received": copy.created.isoformat(),
        "from": copy.envelope.sender,
        "to": slip.recipient,
        "text": raw.decode(),
        "spam": slip.action == "tag",
        "score": copy.score,
        "action": slip.action,
        "model": slip.model,
        "vendor_id": slip.vendor_id,
        "fields": slip.fields,
    }
    body = json.dumps(payload).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": copy.history_id}
    if secret := source.webhook_secret:
        signature = hmac.digest(secret.get_secret_value().encode(), body, "sha256")
        headers["X-Hauberk-Signature"] = f"sha256={signature.hex()}"
    url = source.webhook.get_secret_value() if source.webhook else ""
    try:
        async with (
            asyncio.timeout(_WHOLE_POST_SECONDS),
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            status = response.status_code
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        # The error's own text can quote the URL, which may hold a secret.
        return Reply(451, f"4.4.1 The webhook cannot be reached: {type(error).__name__}")
    if response.is_success:
        return Reply(250, f"2.0.0 The webhook answered {status}")
    # Even a 4xx is most often a fault in the receiver's set-up, which someone will mend.
    return Reply(451, f"4.3.0 The webhook answered {status}")


async def _mail(router: Router, hostname: str, mailbox: str, copy: Copy, raw: bytes) -> Reply:
    slip, sender = Slip.of(copy), copy.envelope.sender or "unknown"
    # The email package would decode anything that looks like an encoded word.
    sender, recipient = (each.replace("=?", "= ?") for each in (sender, slip.recipient))
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    message["From"] = Address(sender, "sms", hostname)
    message["To"] = mailbox
    message["Subject"] = f"SMS from {sender}" + (f" to {recipient}" if recipient else "")
    message["Date"] = copy.created
    message["Message-ID"] = f"<{copy.history_id}@{hostname}>"
    # With this and the null sender, nothing answers by itself (RFC 3834).
    message["Auto-Submitted"] = "auto-generated"
    media = [link for name, link in slip.fields.items() if name.startswith("MediaUrl")]
    message.set_content("\n\n".join((raw.decode(), *media)), cte="base64")
    envelope = Envelope("", (mailbox,), Client(protocol="HTTP"))
    added = tuple((name, value) for name, value in slip.headers)
    trace = received(envelope, hostname, copy.history_id, copy.created)
    content = HeaderChanges((), added, slip.subject_tag).apply(message.as_bytes(), above=trace)
    return (await router.send(Envelope("", (mailbox,)), content))[mailbox]
