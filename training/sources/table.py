"""CSV and TSV files with a label and a text in each row. A row that is in doubt is an error."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median

from gateway.errors import HauberkError
from gateway.message import Channel
from training.sources.found import Found, Reading
from training.sources.mail import looks_like_mail, with_header_section
from training.sources.text import decode

SUFFIXES = (".csv", ".tsv")
_DELIMITERS = "\t,;|"
_ROWS_SEARCHED = 20
_LONGEST_TYPICAL_SMS = 320

_SPAM = "spam junk smishing phishing 1 1.0 true yes 垃圾 垃圾短信 垃圾邮件"
_HAM = "ham notspam nonspam nospam legit legitimate normal 0 0.0 false no 正常 正常短信 正常邮件"
_LABELS = dict.fromkeys(_SPAM.split(), True) | dict.fromkeys(_HAM.split(), False)
# In order of preference.
_LABEL_NAMES = "label labels spamham isspam spam class category target type v1 标签 类别"
_TEXT_NAMES = "text message body sms content msg email v2 内容 短信"
# A writer that quotes at all quotes every cell that holds a quotation mark.
_QUOTED_TSV = re.compile(r'(?:(?:"(?:[^"]++|"")*+"|[^"\t\n]*+)[\t\n])*+')

Row = tuple[int, list[str]]  # the line on which it starts, and its cells


@dataclass(frozen=True, slots=True)
class _Layout:
    delimiter: str
    first_line: int  # of the data
    label: int
    text: int
    subject: int | None
    width: int
    header: list[str] | None = None


def rows_in(data: bytes, name: str, reading: Reading) -> list[Found]:
    """All of a table, so that a fault in its last row stops everything before it starts."""
    text = decode(data, name, reading.encoding)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    layout = _find_layout(text)
    if layout is None:
        raise HauberkError(
            f"{name} has no label and text columns. Give it a header row with `label` and `text`, "
            "or pass messages of one kind with --ham or --spam"
        )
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


def is_table(data: bytes, name: str, encoding: str | None) -> bool:
    return _find_layout(decode(data, name, encoding)) is not None


def _key(cell: str) -> str:
    return re.sub(r"[\s_/\"'-]", "", cell[:64].lower())


def _split(
    text: str, delimiter: str, skip: int = 0, *, quoted: bool, strict: bool
) -> Iterator[Row]:
    lines = islice(io.StringIO(text), skip, None)
    # A space before an opening quotation mark would make it part of the text.
    spaced = bool(re.search(rf'(?m)^"?\w+"?{re.escape(delimiter)} "', text[:65536]))
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=strict,
        skipinitialspace=spaced,
    )
    line = skip + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise _BadQuotes(line) from error


class _BadQuotes(Exception):
    """Carries the line of a row whose quotation marks do not pair up."""


def _find_layout(text: str) -> _Layout | None:
    samples = {
        each: list(islice(_split(text, each, quoted=each != "\t", strict=False), _ROWS_SEARCHED))
        for each in _DELIMITERS
    }
    found = (
        find(each, rows) for find in (_by_header, _by_values) for each, rows in samples.items()
    )
    return next(filter(None, found), None)


def _by_header(delimiter: str, rows: list[Row]) -> _Layout | None:
    for line, cells in rows:
        names = [_key(cell) for cell in cells]
        label, text = (
            next((names.index(name) for name in wanted.split() if name in names), None)
            for wanted in (_LABEL_NAMES, _TEXT_NAMES)
        )
        if label is not None and text is not None:
            subject = names.index("subject") if "subject" in names else None
            named = [n for n, name in enumerate(names) if name and not name.startswith("unnamed")]
            return _Layout(delimiter, line + 1, label, text, subject, named[-1] + 1, cells)
        if len(cells) > 1 and any(name in _LABELS for name in names):
            break
    return None


def _by_values(delimiter: str, rows: list[Row]) -> _Layout | None:
    """With no header: data starts at the first row with a label; the longest cells are text."""
    while rows and not (len(rows[0][1]) > 1 and _LABELS.keys() & map(_key, rows[0][1])):
        # A header that names a label but no text: the texts may well be missing.
        if len(rows[0][1]) > 1 and set(_LABEL_NAMES.split()) & set(map(_key, rows[0][1])):
            return None
        rows = rows[1:]
    columns = list(zip(*(cells for _, cells in rows if len(cells) > 1), strict=False))
    counts = [sum(_key(cell) in _LABELS for cell in column) for column in columns]
    if not counts or max(counts) * 2 <= len(rows) or counts.count(max(counts)) > 1:
        return None
    label = counts.index(max(counts))
    others = [number for number in range(len(columns)) if number != label]
    text = max(others, key=lambda number: sum(map(len, columns[number])))
    return _Layout(delimiter, rows[0][0], label, text, None, len(columns))


def _data_rows(text: str, name: str, layout: _Layout) -> list[Row]:
    delimiter, skip = layout.delimiter, layout.first_line - 1
    try:
        rows = list(_split(text, delimiter, skip, quoted=True, strict=True))
        for line, cells in rows:
            if any(_swallowed_a_row(cell, layout) for cell in cells if "\n" in cell):
                raise _BadQuotes(line)
    except _BadQuotes as error:
        if delimiter != "\t":
            raise HauberkError(f"{name}, line {error}: a quotation mark is not closed") from error
    else:
        if delimiter != "\t" or _QUOTED_TSV.fullmatch(text + "\n"):
            return rows
    return list(_split(text, delimiter, skip, quoted=False, strict=True))


def _swallowed_a_row(cell: str, layout: _Layout) -> bool:
    rows = (line.split(layout.delimiter) for line in cell.split("\n")[1:])
    return any(
        len(cells) >= layout.width and _key(cells[layout.label]) in ("ham", "spam")
        for cells in rows
    )


def _record(cells: list[str], layout: _Layout, place: str) -> tuple[bool, str, str]:
    cells = cells + [""] * (layout.width - len(cells))
    label = cells[layout.label].strip()
    if _key(label) not in _LABELS or label.startswith("-"):
        raise HauberkError(f"{place}: the label {label[:40]!r} is none of spam, ham, 1 and 0")
    body, spilled = cells[layout.text], cells[layout.width :]
    while spilled and not spilled[-1].strip():
        spilled.pop()
    if spilled and layout.text != layout.width - 1:
        raise HauberkError(f"{place}: more cells than columns; put the text in quotation marks")
    # A delimiter that was not quoted spills the last column into more, as in Kaggle's spam.csv.
    body = layout.delimiter.join((body, *spilled))
    subject = "" if layout.subject is None else cells[layout.subject]
    return _LABELS[_key(label)], " ".join(subject.split()), body.strip()


def _likely_channel(layout: _Layout, bodies: list[str]) -> Channel:
    if layout.subject is not None or not bodies or looks_like_mail(bodies[0].encode()):
        return "mail"
    return "sms" if median(map(len, bodies)) <= _LONGEST_TYPICAL_SMS else "mail"


def _raw(channel: Channel, subject: str, body: str) -> bytes:
    if channel == "sms":
        return f"{subject} {body}".strip().encode()
    if not subject and looks_like_mail(body.encode()):
        return with_header_section(body.encode() + b"\n")
    return f"Subject: {subject}\nContent-Type: text/plain; charset=utf-8\n\n{body}\n".encode()
