"""Judging a message that is sent as the request's body. Nothing is recorded or delivered."""

from typing import Any

from fastapi import APIRouter, Request

from gateway.errors import HauberkError
from gateway.message import Channel
from hauberk.admin.inspection import Inspection
from hauberk.admin.searching import Term
from hauberk.admin.sparring import Bout, Sparring
from hauberk.scanning import describe_verdict
from hauberk.web.access import MayRead, MayScan, Shared
from hauberk.web.exchange import RAW_BODY, lay_open, refuse_forms

router = APIRouter(prefix="/v1", tags=["judging"])


@router.post("/scan", openapi_extra=RAW_BODY)
async def scan(
    _: MayScan,
    request: Request,
    services: Shared,
    channel: Channel = "mail",
    recipient: Term = "",
    explain: bool = False,
) -> dict[str, Any]:
    """The verdict on a mail, or on the UTF-8 text of an SMS, as `hauberk scan --json` gives it."""
    recipients = [recipient] if recipient else []
    verdict = await services.judge.judge(await _message(request), channel, recipients, explain)
    policy = services.pipeline.policy
    return describe_verdict("-", verdict, policy, recipient, channel=channel, explain=explain)


@router.post("/inspect", openapi_extra=RAW_BODY)
async def inspect(
    _: MayRead, request: Request, services: Shared, channel: Channel = "mail"
) -> Inspection:
    """What was read, what was hidden or disguised, and which words decided."""
    return await lay_open(services, await _message(request), channel)


@router.post("/attack", openapi_extra=RAW_BODY)
async def attack(_: MayRead, request: Request, channel: Channel = "mail") -> list[Bout]:
    """How a verdict of spam stands up to each attack. It takes seconds."""
    sparring: Sparring = request.app.state.sparring
    return await sparring.attack(await _message(request), channel)


async def _message(request: Request) -> bytes:
    refuse_forms(request)
    if not (raw := await request.body()).strip():
        raise HauberkError("send the message as the body of the request")
    return raw
