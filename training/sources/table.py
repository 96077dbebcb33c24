"""CSV and TSV files with a label and a text in each row. A row that is in doubt is an error."""

import re
from statistics import median

from gateway.errors import HauberkError
from gateway.message import Channel
from training.sources.columns import LABELS, BadQuotes, Layout, Row, find_layout, key_of, split_rows
from training.sources.found import Found, Reading
from training.sources.mail import looks_like_mail, with_header_section
from training.sources.text import decode

_LONGEST_TYPICAL_SMS = 320
_BARE_ANSWER = re.compile(r"[01](\.0)?|true|false|yes|no")
_ASKS_IF_SPAM = re.compile(r"(?<!no)(?<!non)(?<!not)(?<!非)(spam|junk|phish|smish|垃圾)|label")

# A writer that quotes at all quotes every cell that holds a quotation mark.
_QUOTED_TSV = re.compile(r'(?:(?:"(?:[^"]++|"")*+"|[^"\t\n]*+)[\t\n])*+')


def rows_in(data: bytes, name: str, reading: Reading) -> list[Found]:
    """All of a table, so that a fault in its last row stops everything before it starts."""
    text = decode(data, name, reading.encoding)
    layout = find_layout(text)
    if layout is None or layout.label is None:
        raise HauberkError(
            f"{name} has no label and text columns. Give it a header row with `label` and `text`, "
            "or pass messages of one kind with --ham or --spam"
        )
    if layout.unknown_heading:
        _refuse_bare_answers(text, name, layout, layout.label)
    return _rows(text, name, layout, reading)


def rows_if_table(text: str, name: str, reading: Reading) -> list[Found] | None:
    """For a file that may as well be plain lines. Its rows need no labels."""
    layout = find_layout(text)
    if layout is None:
        return None
    # "No, thanks" and "Message" are also texts, so without the suffix it takes more to be sure.
    is_sure = layout.label is not None and (layout.header or layout.delimiter == "\t")
    return _rows(text, name, layout, reading) if is_sure or has_suffix(name) else None


def has_suffix(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv"))


def _refuse_bare_answers(text: str, name: str, layout: Layout, column: int) -> None:
    """A 1 or a yes means the opposite under a heading such as is_ham."""
    _, first = _data_rows(text, name, layout)[0]
    is_bare = _BARE_ANSWER.fullmatch(key_of("".join(first[column : column + 1])))
    if is_bare and not _ASKS_IF_SPAM.search(key_of(layout.unknown_heading)):
        raise HauberkError(
            f"{name}: under the heading {layout.unknown_heading[:40]!r}, 1 or yes may mean spam "
            "or ham. Call that column `is_spam` if it means spam, or write spam and ham in it"
        )


def _rows(text: str, name: str, layout: Layout, reading: Reading) -> list[Found]:
    if layout.header is None and layout.first_line > 1:
        reading.left_out["lines above the first label"] += layout.first_line - 1
    records = []
    for line, cells in _data_rows(text, name, layout):
        # Files that were joined end to end repeat their header.
        if cells == layout.header:
            continue
        spam, subject, body = _record(cells, layout, f"{name}, line {line}")
        if subject or body:
            records.append((line, spam, subject, body))
        else:
            reading.left_out["a label with no text"] += 1
    channel = reading.channel or _likely_channel(layout, [body for *_, body in records])
    return [
        Found(f"{name}:{line}", _raw(channel, subject, body), channel, spam)
        for line, spam, subject, body in records
    ]


def _data_rows(text: str, name: str, layout: Layout) -> list[Row]:
    delimiter, skip = layout.delimiter, layout.first_line - 1
    try:
        rows = list(split_rows(text, delimiter, skip, quoted=True, strict=True))
        for line, cells in rows:
            if any(_swallowed_a_row(cell, layout) for cell in cells if "\n" in cell):
                raise BadQuotes(line)
    except BadQuotes as error:
        if delimiter != "\t":
            raise HauberkError(f"{name}, line {error}: a quotation mark is not closed") from error
    else:
        if delimiter != "\t" or _QUOTED_TSV.fullmatch(text + "\n"):
            return rows
    return list(split_rows(text, delimiter, skip, quoted=False, strict=True))


def _swallowed_a_row(cell: str, layout: Layout) -> bool:
    rows = (line.split(layout.delimiter) for line in cell.split("\n")[1:])
    return layout.label is not None and any(
        len(cells) >= layout.width and key_of(cells[layout.label]) in ("ham", "spam")
        for cells in rows
    )


def _record(cells: list[str], layout: Layout, place: str) -> tuple[bool | None, str, str]:
    cells = cells + [""] * (layout.width - len(cells))
    spam = None if layout.label is None else _is_spam(cells[layout.label].strip(), place)
    body, spilled = cells[layout.text], cells[layout.width :]
    while spilled and not spilled[-1].strip():
        spilled.pop()
    if spilled and layout.text != layout.width - 1:
        raise HauberkError(f"{place}: more cells than columns; put the text in quotation marks")
    # A delimiter that was not quoted spills the last column into more, as in Kaggle's spam.csv.
    body = layout.delimiter.join((body, *spilled))
    subject = "" if layout.subject is None else cells[layout.subject]
    return spam, " ".join(subject.split()), body.strip()


def _is_spam(label: str, place: str) -> bool:
    if key_of(label) not in LABELS or label.startswith("-"):
        raise HauberkError(
            f"{place}: the label {label[:40]!r} is none of spam, ham, 1 and 0. "
            "Correct it, or delete the row"
        )
    return LABELS[key_of(label)]


def _likely_channel(layout: Layout, bodies: list[str]) -> Channel:
    if layout.subject is not None or not bodies or looks_like_mail(bodies[0].encode()):
        return "mail"
    return "sms" if median(map(len, bodies)) <= _LONGEST_TYPICAL_SMS else "mail"


def _raw(channel: Channel, subject: str, body: str) -> bytes:
    if channel == "sms":
        return f"{subject} {body}".strip().encode()
    if not subject and looks_like_mail(body.encode()):
        return with_header_section(body.encode() + b"\n")
    return f"Subject: {subject}\nContent-Type: text/plain; charset=utf-8\n\n{body}\n".encode()
