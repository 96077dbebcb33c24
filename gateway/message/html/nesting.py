"""Where libxml2 and browsers build different trees from the same markup.

They share a tokenizer but repair bad nesting differently. What can be put right in the source is.
For the rest we cannot tell where a hiding element ends, so its text counts as perhaps shown.
"""

import re
from collections.abc import Sequence
from operator import add

from gateway.message.html.look import DEFAULT_DISPLAY

# Browsers ignore the slash in <div/> and <title/>, except in SVG and MathML.
_STAYS_OPEN = re.compile(
    r"<(?!img|br|meta|hr|link|input|svg|math|[a-z]++:)[a-z][a-z0-9]*+(?:\s[^<>]*+(?<=[\"'\s]))?\Z",
    re.I,
)
_DRAWING = re.compile(r"(<(?:svg|math)\b[^<>]*+(?<!/)>(?:[^<]++|<(?!/svg|/math))*+)", re.I)
# Browsers carry on inside whatever is open, and libxml2 closes it.
_END_OF_PAGE = re.compile(r"</(?:body|html)\s*+>", re.I)

TABLE_FRAME = frozenset(("table", "tr", "tbody", "thead", "tfoot"))
_PARENTS = {"td": ("tr",), "th": ("tr",), "tr": ("table", "tbody", "thead", "tfoot")}
_PARENTS |= dict.fromkeys(("tbody", "thead", "tfoot", "caption", "colgroup"), ("table",))
_PARENTS |= {"col": ("table", "colgroup")}
# Browsers drop these, or let them hold nothing.
_HOLD_NOTHING = frozenset(
    (
        "head",
        "frameset",
        "colgroup",
        "wbr",
        "embed",
        "source",
        "track",
        "keygen",
        "bgsound",
        "image",
    )
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# The open elements that a start tag ends.
_ENDS: dict[str, tuple[str, ...]] = {
    tag: (tag,) for tag in ("a", "li", "button", "nobr", "option", "form", "select", "body")
}
_ENDS |= dict.fromkeys(_HEADINGS, _HEADINGS) | dict.fromkeys(("dd", "dt"), ("dd", "dt"))
_ENDS |= {"input": ("select",), "textarea": ("select",)}
_SCOPES = ("td", "th", "ul", "ol")
LOOK_BACK = 64


def as_browsers_nest(markup: str) -> str:
    # Each leaves something unseen in its place, or its neighbours could join into new markup.
    markup = _END_OF_PAGE.sub("<!>", markup.replace("\0", "\u200b"))
    pieces = _DRAWING.split(markup)
    pieces[::2] = map(_left_open, pieces[::2])
    return "".join(pieces)


def _left_open(markup: str) -> str:
    *closed, rest = markup.split("/>")
    ends = [">" if _STAYS_OPEN.match(text, text.rfind("<")) else "/>" for text in closed]
    return "".join((*map(add, closed, ends), rest)) if ">" in ends else markup


def is_misplaced(tag: str, ancestors: Sequence[str]) -> bool:
    """Whether browsers might not keep this element, or its content, under these ancestors."""
    parent = ancestors[-1]
    if tag in _PARENTS:
        return parent not in _PARENTS[tag] or "table" not in ancestors[-3:]
    if parent in TABLE_FRAME or tag in _HOLD_NOTHING:
        return True
    is_block = tag != "br" and DEFAULT_DISPLAY.get(tag) == "block"
    ends = _ENDS.get(tag, ())
    for ancestor in reversed(ancestors):
        if ancestor in ends or (is_block and ancestor in ("p", "svg", "math")):
            return True
        if ancestor in _SCOPES:
            return False
    return len(ancestors) >= LOOK_BACK
