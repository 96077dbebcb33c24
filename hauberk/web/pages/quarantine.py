"""Looking through the hold, and releasing or deleting what is in it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from hauberk.admin import digest, quarantine
from hauberk.web.access import MayAdmin, MayRead, Shared, ThisSite, local_path, may_see_bodies
from hauberk.web.exchange import Ids, lay_open
from hauberk.web.rendering import counted, go, page

router = APIRouter(prefix="/quarantine", include_in_schema=False)


@router.get("")
def list_(
    _: MayRead, request: Request, site: ThisSite, wanted: Annotated[quarantine.Filter, Query()]
) -> Response:
    policy = site.settings.policy
    return page(
        request,
        "quarantine.html",
        wanted=wanted,
        found=quarantine.listing(site, wanted),
        counts=quarantine.counts(site),
        settings=site.settings,
        is_on=any(each.quarantine_at != "never" for each in (policy, *policy.recipients.values())),
    )


@router.post("")
def act(
    actor: MayAdmin,
    site: ThisSite,
    action: Annotated[Literal["release", "release-learn", "delete", "delete-learn"], Form()],
    ids: Annotated[Ids, Form()],
    shelf: Annotated[quarantine.Shelf, Form()] = "quarantined",
    back: Annotated[str, Form()] = "/quarantine",
) -> Response:
    learn = action.endswith("-learn")
    if action.startswith("release"):
        verb, handled = "Released", quarantine.release(site, actor, ids, as_ham=learn)
    else:
        verb, handled = "Deleted", quarantine.delete(site, actor, ids, as_spam=learn, shelf=shelf)
    notice = f"{verb} {counted(len(handled.done), 'message')}"
    if learn:
        notice += f" and learned from {handled.learned:,}"
    if handled.skipped:
        notice += f". {len(handled.skipped):,} had already been dealt with"
    return go(local_path(back), notice)


@router.post("/digest")
def send_digest(actor: MayAdmin, site: ThisSite) -> Response:
    sent = digest.send(site, actor)
    return go(
        "/quarantine", f"Sent {counted(sent, 'digest')}" if sent else "No one has anything new"
    )


@router.get("/{copy_id}")
async def show(_: MayRead, request: Request, services: Shared, copy_id: str) -> Response:
    site, opened = services.site, None
    copy = await run_in_threadpool(quarantine.find, site, copy_id)
    if copy.state != "delivered" and may_see_bodies(request):
        content = await run_in_threadpool(quarantine.content, site, copy_id)
        opened = await lay_open(services, *content)
    return await run_in_threadpool(page, request, "held.html", copy=copy, opened=opened)
