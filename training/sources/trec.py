"""The layout of the TREC spam corpora: an index of `spam ../data/000/000` lines."""

import re
from collections.abc import Iterator
from pathlib import Path

import webencodings

from gateway.errors import HauberkError
from gateway.message.headers import header_fields, split_message
from training.sources.found import Found, Reading
from training.sources.mail import mail_in
from training.sources.text import decode

_ENTRY = re.compile(r"(ham|spam)[ \t]+(\S.*)", re.I)
# After a tab it takes more to be sure, since a table's first text may be "and/or".
_FIRST_ENTRY = re.compile(r"\s*(ham|spam)( +\.*\w*|\t(\.*|data))/\S+ *([\r\n]|$)", re.I)
_CLAIMS_BASE64 = re.compile(rb"^content-transfer-encoding:\s*base64", re.I | re.M)


def find_index(path: Path) -> Path | None:
    if path.is_file():
        with path.open("rb") as file:
            start, _ = webencodings.decode(file.read(4096), "utf-8")
        is_index = _FIRST_ENTRY.match(start.replace("\\", "/"))
        return path if is_index or path.name == "index" else None
    return next((each for each in (path / "index", path / "full/index") if each.is_file()), None)


def indexed_in(index: Path, reading: Reading) -> Iterator[Found]:
    entries = list(_entries(index))
    is_trec06c = "trec06c" in str(index.resolve()).lower() or (
        sum(_lies_about_base64(file.read_bytes()) for file, _ in entries[:100]) * 10
        > len(entries[:100])
    )
    for file, spam in entries:
        (found,) = mail_in(file.read_bytes(), str(file), reading, single=True)
        yield Found(found.id, _as_plain_gbk(found.raw) if is_trec06c else found.raw, "mail", spam)


def _entries(index: Path) -> Iterator[tuple[Path, bool]]:
    for number, line in enumerate(decode(index.read_bytes(), str(index), None).split("\n"), 1):
        if entry := _ENTRY.fullmatch(line.strip()):
            file = index.parent / entry[2].replace("\\", "/")
            if not file.is_file():
                raise HauberkError(f"{index}, line {number}: there is no file {file}")
            yield file, entry[1].lower() == "spam"
        elif line.strip():
            raise HauberkError(f"{index}, line {number}: expected `ham PATH` or `spam PATH`")


def _lies_about_base64(raw: bytes) -> bool:
    head, body = split_message(raw)
    return not body.isascii() and bool(_CLAIMS_BASE64.search(head))


def _as_plain_gbk(raw: bytes) -> bytes:
    """trec06c's bodies were decoded to GBK text, but its headers still describe the originals."""
    head, body = split_message(raw)
    kept = [
        field.rstrip() for name, field in header_fields(head) if not name.startswith(b"content-")
    ]
    return b"\n".join((*kept, b"Content-Type: text/plain; charset=gb18030", b"", body))
