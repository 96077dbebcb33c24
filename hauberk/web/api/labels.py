"""Labels, and erasing a person."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from gateway.message import Channel
from gateway.store.labels import Label
from hauberk.admin import erasure, labels
from hauberk.admin.searching import Term
from hauberk.admin.uploads import Kind, learn_files
from hauberk.web.access import MayAdmin, MayLearn, MayRead, ThisSite, may_see_bodies
from hauberk.web.exchange import RAW_BODY, Number, Numbers, csv_file, message_file, refuse_forms
from training.sources import Reading

router = APIRouter(prefix="/v1", tags=["labels"])
uploads = APIRouter(prefix="/v1", tags=["labels"])

Wanted = Annotated[labels.Filter, Query()]
Chosen = Annotated[Numbers, Body(embed=True)]
Name = Annotated[Term, Body(embed=True)]


@uploads.post("/learn/{kind}", openapi_extra=RAW_BODY)
async def learn(
    actor: MayLearn,
    request: Request,
    site: ThisSite,
    kind: Kind,
    channel: Channel | None = None,
    reporter: Annotated[Term, Query(description="The user who says so, if not the admin.")] = "",
    include_tagged: bool = False,
    encoding: Annotated[Term, Query(description="Of SMS texts or a table, if not UTF-8.")] = "",
) -> dict[str, Any]:
    """Learn a mail, an mbox, SMS texts one a line, or a CSV table that has its own labels."""
    refuse_forms(request)
    with TemporaryDirectory(prefix="upload-", dir=site.state) as folder:
        file = Path(folder) / "upload"
        async with await anyio.open_file(file, "wb") as sink:
            async for chunk in request.stream():
                await sink.write(chunk)
        files = {file: "the request's body"}
        return await run_in_threadpool(
            learn_files,
            *(site, actor, files, kind, Reading(channel, encoding or None)),
            reporter=reporter,
            include_tagged=include_tagged,
        )


@router.get("/labels")
def list_(_: MayRead, request: Request, site: ThisSite, wanted: Wanted) -> labels.Listing:
    """The labels that stand, newest first."""
    return labels.listing(site, wanted, with_texts=may_see_bodies(request))


@router.get("/labels.csv", response_class=Response)
def export(actor: MayRead, request: Request, site: ThisSite, wanted: Wanted) -> Response:
    """The same list, for a spreadsheet."""
    return csv_file("labels", Label, list_(actor, request, site, wanted).labels)


@router.get("/labels/sources")
def sources(
    _: MayRead, site: ThisSite, by: Literal["batch", "reporter"] = "batch"
) -> list[labels.Source]:
    """What was learned in each batch, or from each reporter."""
    return labels.sources(site, by)


@router.get("/labels/{label_id}/raw", response_class=Response)
def raw(_: MayAdmin, site: ThisSite, label_id: Number) -> Response:
    """The bytes of a labelled message."""
    label, content = labels.find(site, label_id)
    return message_file(content, label.channel)


@router.post("/labels/undo")
def undo(actor: MayAdmin, site: ThisSite, ids: Chosen) -> dict[str, int]:
    """Delete labels. Those that they replaced stand again."""
    return {"undone": labels.undo(site, actor, ids)}


@router.post("/labels/undo-batch")
def undo_batch(actor: MayAdmin, site: ThisSite, batch: Name) -> dict[str, int]:
    """Delete every label of a batch."""
    return {"undone": labels.undo_batch(site, actor, batch)}


@router.post("/labels/reverse")
def reverse(actor: MayAdmin, site: ThisSite, ids: Chosen) -> dict[str, int]:
    """Give these labels' messages the opposite label."""
    return {"reversed": labels.reverse(site, actor, ids)}


@router.post("/erase")
def erase(actor: MayAdmin, site: ThisSite, person: Name) -> erasure.Erased:
    """Erase what is stored about a mail address or a phone number."""
    return erasure.erase(site, actor, person)
