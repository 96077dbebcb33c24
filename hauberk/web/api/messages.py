"""The history."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from gateway.store.history import Entry
from gateway.store.labels import Change
from hauberk.admin import messages
from hauberk.web.access import MayAdmin, MayRead, ThisSite
from hauberk.web.exchange import csv_file, message_file

router = APIRouter(prefix="/v1", tags=["messages"])

Wanted = Annotated[messages.Search, Query()]


@router.get("/messages")
def search(_: MayRead, site: ThisSite, wanted: Wanted) -> messages.Results:
    """Search all of the history, newest first."""
    return messages.search(site, wanted)


@router.get("/messages.csv", response_class=Response)
def export(_: MayRead, site: ThisSite, wanted: Wanted) -> Response:
    """The same search, for a spreadsheet."""
    return csv_file("messages", Entry, messages.search(site, wanted).messages)


@router.get("/messages/{entry_id}")
def show(_: MayRead, site: ThisSite, entry_id: str) -> messages.Story:
    """One message with its evidence, the next hop's reply and its held copies."""
    return messages.story(site, entry_id)


@router.get("/messages/{entry_id}/raw", response_class=Response)
def raw(_: MayAdmin, site: ThisSite, entry_id: str) -> Response:
    """Its bytes, if they were kept."""
    return message_file(*messages.content(site, entry_id))


@router.post("/messages/{entry_id}/label")
def label(
    actor: MayAdmin, site: ThisSite, entry_id: str, spam: Annotated[bool, Body(embed=True)]
) -> dict[str, Change]:
    """Correct or confirm the verdict on a message whose body was kept."""
    return {"change": messages.correct(site, actor, entry_id, spam)}
