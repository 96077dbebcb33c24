"""Teaching, and taking it back."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from gateway.errors import HauberkError
from gateway.message import Channel
from gateway.store.audit import Actor
from hauberk.admin import erasure, labels
from hauberk.admin.searching import Term
from hauberk.admin.uploads import Kind, learn_files
from hauberk.site import Site
from hauberk.web.access import MayAdmin, MayRead, Shared, ThisSite, local_path, may_see_bodies
from hauberk.web.exchange import Number, Numbers, lay_open
from hauberk.web.rendering import counted, go, page
from training.sources import Reading

router = APIRouter(prefix="/labels", include_in_schema=False)
uploads = APIRouter(prefix="/labels", include_in_schema=False)

_KINDS: dict[str, tuple[Kind, Channel | None]] = {
    "mail-spam": ("spam", "mail"),
    "mail-ham": ("ham", "mail"),
    "sms-spam": ("spam", "sms"),
    "sms-ham": ("ham", "sms"),
    "table": ("table", None),
}


@router.get("")
def list_(
    _: MayRead, request: Request, site: ThisSite, wanted: Annotated[labels.Filter, Query()]
) -> Response:
    terms = wanted.model_dump(exclude_defaults=True, exclude={"offset", "limit"})
    found = labels.listing(site, wanted, with_texts=may_see_bodies(request))
    context = {"wanted": wanted, "terms": urlencode(terms), "found": found}
    return page(request, "labels.html", doubtful=_doubtful(site), **context)


@router.get("/sources")
def sources(_: MayRead, request: Request, site: ThisSite) -> Response:
    batches, reporters = labels.sources(site, "batch"), labels.sources(site, "reporter")
    context = {"batches": batches, "reporters": reporters}
    return page(request, "label_sources.html", doubtful=_doubtful(site), **context)


@router.get("/upload")
def upload_form(_: MayAdmin, request: Request, site: ThisSite) -> Response:
    size = site.settings.console.upload_size
    return page(request, "label_upload.html", doubtful=_doubtful(site), upload_size=size)


@uploads.post("/upload")
async def upload(actor: MayAdmin, request: Request, site: ThisSite) -> Response:
    result = await run_in_threadpool(_learn, site, actor, await request.form())
    is_stored = result["ham"] or result["spam"]
    path = "/labels?" + urlencode({"batch": result["batch"]}) if is_stored else "/labels/upload"
    return go(path, _summary(result), failed=result["looks_swapped"])


@router.post("")
def act(
    actor: MayAdmin,
    site: ThisSite,
    action: Annotated[Literal["undo", "reverse"], Form()],
    ids: Annotated[Numbers, Form()],
    back: Annotated[str, Form()] = "/labels",
) -> Response:
    if action == "undo":
        return go(local_path(back), f"Undid {counted(labels.undo(site, actor, ids), 'label')}")
    return go(local_path(back), f"Reversed {counted(labels.reverse(site, actor, ids), 'label')}")


@router.post("/undo-batch")
def undo_batch(actor: MayAdmin, site: ThisSite, batch: Annotated[str, Form()]) -> Response:
    return go("/labels/sources", f"Undid {counted(labels.undo_batch(site, actor, batch), 'label')}")


@router.get("/erase")
def erase_form(_: MayAdmin, request: Request, site: ThisSite) -> Response:
    return page(request, "erase.html", doubtful=_doubtful(site))


@router.post("/erase")
def erase(actor: MayAdmin, site: ThisSite, person: Annotated[Term, Form()]) -> Response:
    return go("/labels/erase", erasure.erase(site, actor, person).summary)


@router.get("/{label_id}")
async def show(_: MayAdmin, request: Request, services: Shared, label_id: Number) -> Response:
    label, raw = await run_in_threadpool(labels.find, services.site, label_id)
    opened = await lay_open(services, raw, label.channel)
    return await run_in_threadpool(page, request, "label.html", label=label, opened=opened)


def _doubtful(site: Site) -> int:
    return labels.listing(site, labels.Filter(doubtful=True, limit=1)).total


def _learn(site: Site, actor: Actor, form: FormData) -> dict[str, Any]:
    sent = [
        each for each in form.getlist("files") if isinstance(each, UploadFile) and each.filename
    ]
    if not sent or form.get("kind") not in _KINDS:
        raise HauberkError("choose some files, and say what they hold")
    kind, channel = _KINDS[str(form["kind"])]
    reading = Reading(channel, str(form.get("encoding", "")) or None)
    with TemporaryDirectory(prefix="upload-", dir=site.state) as folder:
        files, tagged = _save(sent, Path(folder)), "include_tagged" in form
        return learn_files(site, actor, files, kind, reading, include_tagged=tagged)


def _save(sent: Sequence[UploadFile], folder: Path) -> dict[Path, str]:
    files = {}
    for number, each in enumerate(sent):
        # Of the sender's name for a file, only a plain ending is used: it tells the format.
        ending = re.search(r"\.[A-Za-z]{1,5}\Z", name := each.filename or "")
        path = folder / f"{number:04}{ending[0] if ending else ''}"
        with path.open("wb") as file:
            shutil.copyfileobj(each.file, file)
        files[path] = name
    return files


def _summary(result: Mapping[str, Any]) -> str:
    sentences = [f"Learned {result['ham']:,} good and {result['spam']:,} spam"]
    if result["looks_swapped"]:
        sentences.append("Most contradict the model. If good mail and spam were swapped, undo them")
    if result["unchanged"]:
        sentences.append(f"Known already: {result['unchanged']:,}")
    sentences += [f"Skipped {count:,}: {why}" for why, count in result["skipped"].items()]
    return ". ".join(sentences)
