"""The page that lists every setting: `python -m hauberk.reference > docs/configuration.md`."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from gateway.section import Section
from hauberk.settings import Settings

_OPENING = """\
# Configuration

<!-- Made by `make docs` from the descriptions in the code. Edit those, not this page. -->

No file is needed. Name a TOML file with `--config` or `HAUBERK_CONFIG`;
[config/hauberk.toml](../config/hauberk.toml) is a commented example. An unknown key or a bad value
is refused with the key and the reason. SIGHUP makes `hauberk serve` read the file again, and its
command-line options still go before the file's. Give paths in full, and keep a file that holds a
secret private.
"""


def page() -> str:
    shown: dict[type, str] = {}
    tables = (table for item in Settings.model_fields.items() for table in _tables(*item, shown))
    return "\n".join((_OPENING, *tables))


def keys_of(section: Any) -> dict[str, FieldInfo]:
    if not dataclasses.is_dataclass(section):
        return dict(section.model_fields)
    return {
        each.name: FieldInfo(default=each.default, description=get_args(each.type)[1])
        for each in dataclasses.fields(section)
    }


def section_in(annotation: Any) -> Any:
    """The class of the table that a key holds, or holds several of. None for a plain value."""
    if isinstance(annotation, type) and (
        issubclass(annotation, Section) or dataclasses.is_dataclass(annotation)
    ):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _tables(path: str, field: FieldInfo, shown: dict[type, str]) -> Iterator[str]:
    section, container = section_in(field.annotation), get_origin(field.annotation)
    path += ".NAME" if container is dict else ""
    title = f"`[[{path}]]`" if container is tuple else f"`[{path}]`"
    opening = f"## {title}\n\n{field.description}"
    if same := next((at for other, at in shown.items() if issubclass(other, section)), None):
        keys = ", ".join(f"`{key}`" for key in keys_of(section))
        yield f"{opening}\n\nIt takes these keys of {same}: {keys}.\n"
        return
    shown[section] = title
    inner = {key: each for key, each in keys_of(section).items() if section_in(each.annotation)}
    rows = [_row(key, each) for key, each in keys_of(section).items() if key not in inner]
    yield "\n".join((opening, "", "| Key | Default | Meaning |", "|---|---|---|", *rows, ""))
    for key, each in inner.items():
        yield from _tables(f"{path}.{key}", each, shown)


def _row(key: str, field: FieldInfo) -> str:
    if field.is_required():
        default = "required"
    elif field.default_factory or field.default is None:
        default = ""
    elif isinstance(field.default, tuple | frozenset):
        default = f"`{json.dumps(sorted(map(str, field.default)))}`"
    else:
        default = f"`{json.dumps(field.default)}`"
    meaning = field.description
    if get_origin(field.annotation) is Literal:
        choices = ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
        meaning = f"{meaning} One of {choices}."
    return f"| `{key}` | {default} | {meaning} |"


if __name__ == "__main__":
    print(page(), end="")
