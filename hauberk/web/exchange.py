"""What the pages and the API both take in and hand out."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Annotated, Any

from fastapi import Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from gateway.errors import HauberkError
from gateway.message import Channel
from hauberk.admin.inspection import Inspection, inspect
from hauberk.admin.searching import Term
from hauberk.admin.spreadsheet import as_csv
from hauberk.serving.services import Services

MOST_AT_ONCE = 1000
Number = Annotated[int, Path(ge=0, lt=2**31)]
Ids = Annotated[list[Term], Field(min_length=1, max_length=MOST_AT_ONCE)]
Numbers = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=1, max_length=MOST_AT_ONCE)
]
RAW_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def refuse_forms(request: Request) -> None:
    """Or the form's wrapping would be read as if it were the message."""
    if request.headers.get("Content-Type", "").startswith("multipart/form-data"):
        raise HauberkError("send the file itself as the body, as `curl --data-binary @FILE` does")


async def lay_open(services: Services, raw: bytes, channel: Channel) -> Inspection:
    """Through the judge, which reads a large or risky message in a process that it can kill."""
    verdict = await services.judge.judge(raw, channel, explain=True)
    return await run_in_threadpool(inspect, services.site, verdict, channel)


def download(content: bytes, name: str, media_type: str = "application/octet-stream") -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)


def message_file(raw: bytes, channel: Channel) -> Response:
    return download(raw, "message.eml" if channel == "mail" else "message.txt")


def csv_file(name: str, kind: type[Any], rows: Iterable[object]) -> Response:
    columns = [each.name for each in fields(kind) if each.name != "evidence"]
    return download(as_csv(rows, columns), f"{name}.csv", "text/csv; charset=utf-8")
