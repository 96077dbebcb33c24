"""A BeautifulSoup tree builder that builds no tree: it notes the text and who would see it."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from bs4.builder import LXMLTreeBuilder
from lxml import etree

from gateway.message.html.attributes import (
    LINK,
    STYLING_ATTRIBUTES,
    TAG_DECLARATIONS,
    attribute_declarations,
    is_tracking_pixel,
)
from gateway.message.html.declarations import Declarations, parse_declarations
from gateway.message.html.look import EVERYWHERE, GONE, MOST, PAGE, Look, cascade
from gateway.message.html.sheet import Context, Sheet
from gateway.message.limits import Limits

# Markers among the pieces of text. The parser itself never emits NUL.
BREAK, IMAGE = "\0", "\ufffc"
# The mask of source code, which is neither shown nor hidden text.
CODE = 8

_CODE_TAGS = frozenset(("style", "script", "title", "xml"))
_TABLE_PARTS = frozenset(("tr", "td", "th", "tbody", "thead", "tfoot", "caption", "colgroup"))
_TABLE_FRAME = frozenset(("table", "tr", "tbody", "thead", "tfoot"))
_SPECIAL_TAGS = _CODE_TAGS | {"a", "area", "img", "image", "input", "form", "meta", "base"}
_SPECIAL_TAGS |= {"template", "iframe"}
_OUTLOOK_ONLY = re.compile(r"\[if ([^\]]{0,200})\]>(.*)<!\[endif\]", re.S | re.I)


class Span(NamedTuple):
    """From this piece on, text is shown in the renderings of `mask`."""

    start: int
    mask: int
    # Whether an element starts here, rather than ends.
    opened: bool


@lru_cache(maxsize=8192)
def _styled(parent: Look, tag: str, style: str) -> tuple[Look, str]:
    own = LINK if tag == "a" else TAG_DECLARATIONS.get(tag, ())
    return cascade(parent, tag, own + parse_declarations(style))


class RenderingBuilder(LXMLTreeBuilder):
    def __init__(self, limits: Limits, sheet: Sheet) -> None:
        super().__init__()
        self.target = Recorder(limits, sheet)

    def prepare_markup(self, markup: Any, *_: Any, **__: Any) -> Iterator[Any]:
        yield markup.encode(), "utf-8", None, False

    def parser_for(self, encoding: str | None) -> Any:
        return etree.HTMLParser(target=self.target, encoding=encoding, huge_tree=True)


class Recorder:
    """The parser's target."""

    def __init__(self, limits: Limits, sheet: Sheet) -> None:
        self.pieces: list[str] = []
        self.data = self.pieces.append
        self.spans = [Span(0, EVERYWHERE, True)]
        # Each link's target and the range of its pieces.
        self.links: list[tuple[str, int, int]] = []
        # Markup of note, as its kind, its address and the mask of who sees it.
        self.features: list[tuple[str, str, int]] = []
        self.style_sheets: list[tuple[str, str]] = []
        self.outlook_only: list[str] = []
        self._limits = limits
        self._deepest = limits.html_nesting
        self._match = sheet.match if sheet else None
        # For each open element: its look, separator, selector context, tag and mask.
        self._open: list[tuple[Look, str, Context, str, int]] = [
            (PAGE, "", frozenset(), "", EVERYWHERE)
        ]
        self._tables = 0
        self._link: tuple[str, int] | None = None
        self._style: tuple[str, int] = ("", 0)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        opened = self._open
        parent, _, context, parent_tag, parent_mask = opened[-1]
        if tag == "table":
            self._tables += 1
        elif tag in _TABLE_PARTS:
            if not self._tables:
                # Browsers drop such a tag, and its style with it.
                attributes = {}
        elif parent_tag in _TABLE_FRAME:
            parent = self._outside_table(parent)
        matched: Declarations = ()
        if self._match:
            context, matched = self._match(context, tag, attributes)
        style = attributes.get("style", "") if attributes else ""
        plain = not attributes or STYLING_ATTRIBUTES.isdisjoint(attributes)
        if plain and not matched and len(style) < 1000 and len(tag) < 40:
            look, separator = _styled(parent, tag, style)
        else:
            own = LINK if tag == "a" else TAG_DECLARATIONS.get(tag, ())
            if not plain:
                own += attribute_declarations(tag, attributes)
            look, separator = cascade(parent, tag[:40], own + matched + parse_declarations(style))
        mask = look.text_shown
        special = tag in _SPECIAL_TAGS
        if tag in _TABLE_FRAME:
            # Browsers move text that is in no cell out in front of the table.
            mask |= parent_mask & MOST
        elif special and (tag in _CODE_TAGS or tag == "template"):
            look, mask = GONE, (0 if tag == "template" else CODE)
        if mask != parent_mask:
            self.spans.append(Span(len(self.pieces), mask, True))
        if separator:
            self.data(separator)
        opened.append((look, separator, context, tag, mask))
        if special:
            self._start_special(tag, attributes, look, mask)
        if len(opened) > self._deepest:
            self._limits.check("html_nesting", len(opened))

    def _outside_table(self, inside: Look) -> Look:
        """Browsers move an element that is in no cell out in front of the table."""
        frames = self._open[-4:]
        return next((each[0] for each in frames[::-1] if each[3] not in _TABLE_FRAME), inside)

    def _start_special(
        self, tag: str, attributes: Mapping[str, str], look: Look, mask: int
    ) -> None:
        get = attributes.get
        if tag == "a":
            self._end_link()
            self._link = (get("href") or get("xlink:href", ""), len(self.pieces))
        elif tag in ("img", "image"):
            if look.shown and not is_tracking_pixel(attributes):
                source = get("src") or get("href") or get("xlink:href", "")
                self.features.append(("image", source, look.shown))
                self._insert(IMAGE, look.shown, mask)
                if alt := get("alt"):
                    self._insert(f" {alt} ", look.shown & MOST, mask)
        elif tag == "input":
            kind = get("type", "").lower()
            if kind != "hidden":
                self.features.append(("password" if kind == "password" else "input", "", mask))
                self.data(f" {get('value') or get('placeholder', '')} ")
        elif tag == "style":
            self._style = (get("media", ""), len(self.pieces))
        elif tag == "meta":
            if get("http-equiv", "").lower() == "refresh":
                self.features.append(("refresh", get("content", "").partition("=")[2], EVERYWHERE))
        elif tag != "script" or "json" not in get("type", ""):
            address = get("action") or get("href") or get("src", "")
            self.features.append((tag, address, EVERYWHERE if tag == "script" else look.shown))

    def _insert(self, piece: str, shown: int, mask: int) -> None:
        position = len(self.pieces)
        self.data(piece)
        if shown != mask:
            self.spans += (Span(position, shown or CODE, True), Span(position + 1, mask, False))

    def end(self, tag: str) -> None:
        opened = self._open
        if len(opened) == 1:
            return
        _, separator, _, tag, mask = opened.pop()
        if separator:
            self.data(separator)
        if mask != opened[-1][4]:
            self.spans.append(Span(len(self.pieces), opened[-1][4], False))
        if tag == "a":
            self._end_link()
        elif tag == "table":
            self._tables -= 1
        elif tag == "style":
            media, start = self._style
            self.style_sheets.append(("".join(self.pieces[start:]), media))

    def _end_link(self) -> None:
        if self._link:
            self.links.append((*self._link, len(self.pieces)))
            self._link = None

    def comment(self, text: str) -> None:
        if text[:3].lower() == "[if" and (found := _OUTLOOK_ONLY.match(text)):
            self.outlook_only.append(found[2])

    def close(self) -> None:
        self._end_link()
