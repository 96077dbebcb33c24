"""Rows as CSV in which a message's text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

# A spreadsheet takes a cell that begins with one of these for a formula, in full width too.
_FORMULA = tuple("=+-@＝＋－＠")


def as_csv(items: Iterable[object], columns: Sequence[str]) -> bytes:
    """With a byte-order mark, without which Excel misreads Chinese."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows([_cell(getattr(item, name)) for name in columns] for item in items)
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, Mapping):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    line = "".join(each if each.isprintable() else " " for each in value).strip()
    # Where the list separator is a semicolon, Excel starts a cell after each one, quotes or not.
    cells = line.split(";")
    return ";".join("'" * each.lstrip(' "').startswith(_FORMULA) + each for each in cells)
