"""Searching the history."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from hauberk.admin import messages
from hauberk.web.access import MayAdmin, MayRead, Shared, ThisSite, may_see_bodies
from hauberk.web.exchange import lay_open
from hauberk.web.rendering import go, page

router = APIRouter(prefix="/messages", include_in_schema=False)


@router.get("")
def search(
    _: MayRead, request: Request, site: ThisSite, wanted: Annotated[messages.Search, Query()]
) -> Response:
    terms = wanted.model_dump(exclude_defaults=True, exclude={"before", "limit"})
    return page(
        request,
        "messages.html",
        wanted=wanted,
        terms=urlencode(terms),
        found=messages.search(site, wanted, messages.PAGE_SECONDS),
        kept=site.settings.history,
    )


@router.get("/{entry_id}")
async def show(_: MayRead, request: Request, services: Shared, entry_id: str) -> Response:
    site, opened = services.site, None
    story = await run_in_threadpool(messages.story, site, entry_id)
    if story.has_body and may_see_bodies(request):
        content = await run_in_threadpool(messages.content, site, entry_id)
        opened = await lay_open(services, *content)
    kept = site.settings.history
    return await run_in_threadpool(
        page, request, "message.html", story=story, opened=opened, kept=kept
    )


@router.post("/{entry_id}/label")
def label(
    actor: MayAdmin, site: ThisSite, entry_id: str, spam: Annotated[bool, Form()]
) -> Response:
    change = messages.correct(site, actor, entry_id, spam)
    verb = "It was already labelled" if change == "unchanged" else "Learned it as"
    return go(f"/messages/{entry_id}", f"{verb} {'spam' if spam else 'good mail'}")
