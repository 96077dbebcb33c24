"""Try a message."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from gateway.errors import HauberkError
from gateway.message import Channel
from hauberk.admin.inspection import pasted
from hauberk.admin.sparring import Sparring
from hauberk.web.access import MayRead, Shared
from hauberk.web.exchange import lay_open
from hauberk.web.rendering import page

router = APIRouter(prefix="/try", include_in_schema=False)


@router.get("")
def blank(_: MayRead, request: Request) -> Response:
    return page(request, "try.html", text="", channel="mail", opened=None)


@router.post("")
async def judge(_: MayRead, request: Request, services: Shared) -> Response:
    form = await request.form(max_part_size=services.site.settings.limits.size)
    text = str(form.get("text", ""))
    if not text.strip():
        raise HauberkError("paste a message first")
    channel: Channel = "sms" if form.get("channel") == "sms" else "mail"
    raw, bouts, problem = pasted(text, channel), None, ""
    opened = await lay_open(services, raw, channel)
    if "attack" in form:
        sparring: Sparring = request.app.state.sparring
        try:
            bouts = await sparring.attack(raw, channel)
        except HauberkError as error:
            problem = str(error)
    context = {"text": text, "channel": channel, "bouts": bouts, "problem": problem}
    return await run_in_threadpool(page, request, "try.html", opened=opened, **context)
