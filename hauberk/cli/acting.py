"""What the commands that act as the admin share."""

import getpass
import os
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Annotated, TypeVar

import typer
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from gateway.errors import HauberkError
from gateway.store.audit import Actor
from hauberk.cli.common import print_json, print_table, say
from hauberk.settings import key_and_reason

T = TypeVar("T")
Terms = TypeVar("Terms", bound=BaseModel)

Limit = Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="The most to list.")]


def checked(kind: type[Terms], **given: object) -> Terms:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise HauberkError("; ".join(map(key_and_reason, error.errors()))) from error


def shell_user() -> Actor:
    try:
        return Actor(getpass.getuser(), "cli")
    except (KeyError, OSError):  # a container's user may have no name
        return Actor(f"uid {os.getuid()}", "cli")


def report(result: object, text: str, as_json: bool) -> None:
    """The JSON is the same as the API's."""
    if as_json:
        print_json(to_jsonable_python(result))
    else:
        say(text)


def report_rows(
    items: Sequence[T],
    headings: Sequence[str],
    row: Callable[[T], Iterable[object]],
    as_json: bool,
    if_none: str,
) -> None:
    if as_json or not items:
        report(items, if_none, as_json)
    else:
        print_table(headings, ([_cell(value) for value in row(item)] for item in items))


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:.1f}"
    return "" if value is None else str(value)
