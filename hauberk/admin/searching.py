"""Search terms as SQL. What the admin types is matched as it stands, never as a pattern."""

import re
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import StringConstraints

Term = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=320, pattern=r"^[^\x00]*$")
]

_WHOLE_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s.]{2,}")


def is_whole_address(text: str) -> bool:
    return bool(_WHOLE_ADDRESS.fullmatch(text))


def contains(text: str, *columns: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    # SQLite knows the cases of ASCII alone, so other letters are tried in their usual forms.
    forms = {text} if text.isascii() else {text, text.lower(), text.upper(), text.capitalize()}
    return sa.or_(*(each.icontains(form, autoescape=True) for each in columns for form in forms))
