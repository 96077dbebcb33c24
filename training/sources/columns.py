"""Which delimiter a table has, and which of its columns hold the label and the text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

_DELIMITERS = "\t,;|"
_ROWS_SEARCHED = 20
_SPAM = "spam junk smishing phishing 1 1.0 true yes 垃圾 垃圾短信 垃圾邮件"
_HAM = "ham notspam nonspam nospam legit legitimate normal 0 0.0 false no 正常 正常短信 正常邮件"
LABELS = dict.fromkeys(_SPAM.split(), True) | dict.fromkeys(_HAM.split(), False)
# In order of preference.
_LABEL_NAMES = "label labels spamham isspam spam class category target type v1 标签 类别"
_TEXT_NAMES = "text message body sms content msg email v2 内容 短信"
_SUBJECT_NAMES = "subject 主题 标题"

Row = tuple[int, list[str]]  # the line on which it starts, and its cells


@dataclass(frozen=True, slots=True)
class Layout:
    delimiter: str
    first_line: int  # of the data
    label: int | None
    text: int
    subject: int | None
    width: int
    header: list[str] | None = None
    # What stands above the labels, where they were found by their values.
    unknown_heading: str = ""


def key_of(cell: str) -> str:
    return re.sub(r"[\s_/\"'-]", "", unicodedata.normalize("NFKC", cell[:64]).lower())


def split_rows(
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
        raise BadQuotes(line) from error


class BadQuotes(Exception):
    """Carries the line of a row whose quotation marks do not pair up."""


def find_layout(text: str) -> Layout | None:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    samples = {
        each: list(
            islice(split_rows(text, each, quoted=each != "\t", strict=False), _ROWS_SEARCHED)
        )
        for each in _DELIMITERS
    }
    finders = (_by_header, _by_values, _by_text_header)
    found = (find(each, rows) for find in finders for each, rows in samples.items())
    return next(filter(None, found), None)


def _by_header(delimiter: str, rows: list[Row]) -> Layout | None:
    for line, cells in rows:
        layout = _under_header(delimiter, line, cells)
        if layout and layout.label is not None:
            return layout
        if len(cells) > 1 and any(key_of(cell) in LABELS for cell in cells):
            break
    return None


def _by_text_header(delimiter: str, rows: list[Row]) -> Layout | None:
    layout = _under_header(delimiter, *rows[0]) if rows else None
    # One column shows no delimiter, and a spreadsheet quotes it as for commas.
    return replace(layout, delimiter=",") if layout and len(rows[0][1]) == 1 else layout


def _under_header(delimiter: str, line: int, cells: list[str]) -> Layout | None:
    names = [key_of(cell) for cell in cells]
    label, text, subject = (
        next((names.index(name) for name in wanted.split() if name in names), None)
        for wanted in (_LABEL_NAMES, _TEXT_NAMES, _SUBJECT_NAMES)
    )
    if text is None:
        return None
    named = [n for n, name in enumerate(names) if name and not name.startswith("unnamed")]
    return Layout(delimiter, line + 1, label, text, subject, named[-1] + 1, cells)


def _by_values(delimiter: str, rows: list[Row]) -> Layout | None:
    """With no header: data starts at the first row with a label; the longest cells are text."""
    above: list[str] = []
    while rows and not (len(rows[0][1]) > 1 and LABELS.keys() & map(key_of, rows[0][1])):
        # A header that names a label but no text: the texts may well be missing.
        if len(rows[0][1]) > 1 and set(_LABEL_NAMES.split()) & set(map(key_of, rows[0][1])):
            return None
        above, rows = rows[0][1], rows[1:]
    columns = list(zip(*(cells for _, cells in rows if len(cells) > 1), strict=False))
    counts = [sum(key_of(cell) in LABELS for cell in column) for column in columns]
    if not counts or max(counts) * 2 <= len(rows) or counts.count(max(counts)) > 1:
        return None
    label = counts.index(max(counts))
    others = [number for number in range(len(columns)) if number != label]
    text = max(others, key=lambda number: sum(map(len, columns[number])))
    is_a_header = len(above) > max(label, text) and above[text].strip()
    heading = above[label].strip() if is_a_header else ""
    return Layout(delimiter, rows[0][0], label, text, None, len(columns), unknown_heading=heading)
