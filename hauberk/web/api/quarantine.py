"""The hold."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from hauberk.admin import digest, quarantine
from hauberk.admin.inspection import Inspection
from hauberk.web.access import MayAdmin, MayRead, Shared, ThisSite
from hauberk.web.exchange import Ids, lay_open, message_file

router = APIRouter(prefix="/v1/quarantine", tags=["quarantine"])


class Chosen(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: Ids
    learn: bool = Field(
        default=False, description="Label what is released ham, and what is deleted spam."
    )


@router.get("")
def list_(
    _: MayRead, site: ThisSite, wanted: Annotated[quarantine.Filter, Query()]
) -> quarantine.Listing:
    """Held copies, newest first. There is one for each recipient."""
    return quarantine.listing(site, wanted)


@router.post("/release")
def release(actor: MayAdmin, site: ThisSite, chosen: Chosen) -> quarantine.Handled:
    """Have copies delivered. Asking again delivers nothing more."""
    return quarantine.release(site, actor, chosen.ids, as_ham=chosen.learn)


@router.post("/delete")
def delete(actor: MayAdmin, site: ThisSite, chosen: Chosen) -> quarantine.Handled:
    """Delete copies for good."""
    return quarantine.delete(site, actor, chosen.ids, as_spam=chosen.learn)


@router.post("/digest")
def send_digest(actor: MayAdmin, site: ThisSite) -> dict[str, int]:
    """Send the recipients' digests now."""
    return {"sent": digest.send(site, actor)}


@router.get("/{copy_id}")
def show(_: MayRead, site: ThisSite, copy_id: str) -> quarantine.Held:
    """One copy, and what became of it."""
    return quarantine.find(site, copy_id)


@router.get("/{copy_id}/preview")
async def preview(_: MayAdmin, services: Shared, copy_id: str) -> Inspection:
    """Its text as Hauberk reads it."""
    content = await run_in_threadpool(quarantine.content, services.site, copy_id)
    return await lay_open(services, *content)


@router.get("/{copy_id}/raw", response_class=Response)
def raw(_: MayAdmin, site: ThisSite, copy_id: str) -> Response:
    """Its bytes."""
    return message_file(*quarantine.content(site, copy_id))
