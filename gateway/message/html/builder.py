"""A BeautifulSoup tree builder that builds no tree: it notes the text and who would see it."""

import inspect
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from bs4.builder._lxml import LXMLTreeBuilder
from lxml import etree

from gateway.message.html.attributes import (
    STYLING_ATTRIBUTES,
    TAG_DECLARATIONS,
    attribute_declarations,
    is_tracking_pixel,
    link_declarations,
)
from gateway.message.html.declarations import Declarations, parse_declarations
from gateway.message.html.look import EVERYWHERE, GONE, MOST, PAGE, Look, cascade
from gateway.message.html.nesting import LOOK_BACK, TABLE_FRAME, is_misplaced
from gateway.message.html.sheet import NO_RULES, SOME_CLIENTS, Context, Matched, Sheet
from gateway.message.limits import Limits
from gateway.message.quotes import element_quotes

# Markers among the pieces of text. The parser itself never emits NUL.
BREAK, IMAGE = "\0", "\ufffc"
# The mask of source code, which is neither shown nor hidden text.
CODE = 8

# From this piece on, text is shown in the renderings of this mask; and whether an element starts
# here, rather than ends.
Span = tuple[int, int, bool]

_CODE_TAGS = frozenset(("style", "script", "title"))
# Inside these, browsers may take what looks like code for markup, or not apply it.
_FOREIGN_TAGS = frozenset(("svg", "math", "select", "noscript", "template"))
_SPECIAL_TAGS = _CODE_TAGS | _FOREIGN_TAGS | {"a", "area", "img", "image", "input", "form"}
_SPECIAL_TAGS |= {"meta", "base", "body"}
_CONDITIONAL = re.compile(r"\[if [^\]]{0,200}\]>", re.I)
_NOT_CONTENT = re.compile(r"<(xml|style)\b(?:[^<]++|<(?!/\1))*+", re.I)
_LONGEST_TITLE = 300
# libxml2 reports no more errors than this.
_MOST_ERRORS = 100
_BACKWARDS, _FORWARDS_AGAIN = "\u202e", "\u202c"
_LONGEST_CACHED = 1000


def _element(
    parent: Look, tag: str, style: str, matched: Matched, hints: Declarations
) -> tuple[Look, str, int, bool]:
    """An element's look, its separator, the mask of its text, and whether that runs backwards."""
    if tag in _CODE_TAGS:
        return GONE, "", CODE, False
    own = TAG_DECLARATIONS.get(tag, ()) + hints + matched.declarations + parse_declarations(style)
    look, separator, backwards = cascade(parent, tag[:40], own)
    # Browsers move text that is in no cell out in front of the table.
    moved = parent.text_shown & MOST if tag in TABLE_FRAME else 0
    return look, separator, look.text_shown | moved, backwards


_element_cached = lru_cache(maxsize=4096)(_element)


class RenderingBuilder(LXMLTreeBuilder):
    def __init__(self, target: "Recorder") -> None:
        super().__init__()
        self.target = target

    def prepare_markup(self, markup: Any, *_: Any, **__: Any) -> Iterator[Any]:
        yield markup.encode(), "utf-8", None, False

    def parser_for(self, encoding: str | None) -> Any:
        return etree.HTMLParser(target=self.target, encoding=encoding, huge_tree=True)

    def feed(self, markup: Any) -> None:
        super().feed(markup)
        mismatch = etree.ErrorTypes.ERR_TAG_NAME_MISMATCH
        errors = self.parser.feed_error_log
        if len(errors) >= _MOST_ERRORS or any(error.type == mismatch for error in errors):
            self.target.misnested = True


class Recorder:
    """The parser's target."""

    def __init__(self, limits: Limits, sheet: Sheet) -> None:
        self.pieces: list[str] = []
        self.data = self.pieces.append
        self.spans: list[Span] = [(0, EVERYWHERE, True)]
        # Each link's target and the range of its pieces.
        self.links: list[tuple[str, int, int]] = []
        # Markup of note, as its kind, its address, the mask of who sees it and its piece.
        self.features: list[tuple[str, str, int, int]] = []
        self.style_sheets: list[tuple[str, str]] = []
        # Markup that is a comment or code to this parser, and content to some clients.
        self.asides: list[str] = []
        self.stuffed_titles: list[str] = []
        self.misnested = False
        self._limits = limits
        self._deepest = limits.html_nesting
        self._match = sheet.match if sheet else None
        # For each open element: its look, separator, mask, selector context and tag.
        self._open: list[tuple[Look, str, int, Context, str]] = [
            (PAGE, "", EVERYWHERE, frozenset(), "")
        ]
        self._link: tuple[str, int] | None = None
        self._code = ("", 0)
        self._foreign = False
        self._link_hints: Declarations = ()
        self._backwards_depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        opened = self._open
        parent, _, parent_mask, context, parent_tag = opened[-1]
        matched = NO_RULES
        if self._match:
            if parent_tag == "table" and tag == "tr":
                # Browsers put one in, and selectors see it.
                context, _ = self._match(context, "tbody", {})
            context, matched = self._match(context, tag, attributes)
        style = ""
        hints: Declarations = ()
        if attributes:
            style = attributes.get("style", "")
            if not STYLING_ATTRIBUTES.isdisjoint(attributes):
                hints = attribute_declarations(tag, attributes)
        element = _element_cached if len(style) + len(tag) < _LONGEST_CACHED else _element
        # Only a link has a link's colour.
        drawn_as = "span" if tag == "a" and "href" not in attributes else tag
        if drawn_as == "a":
            hints = self._link_hints + hints
        look, separator, mask, backwards = element(parent, drawn_as, style, matched, hints)
        if mask != parent_mask:
            self.spans.append((len(self.pieces), mask, True))
        if not look.text_shown & parent_mask & MOST and mask != CODE and not self.misnested:
            self.misnested = is_misplaced(tag, [each[4] for each in opened[-LOOK_BACK:]])
        if separator:
            self.data(separator)
        opened.append((look, separator, mask, context, tag))
        if backwards and not self._backwards_depth:
            self._backwards_depth = len(opened)
            self._turn(_BACKWARDS, mask)
        if tag in _SPECIAL_TAGS:
            self._start_special(tag, attributes, look, mask)
        if len(opened) > self._deepest:
            self._limits.check("html_nesting", len(opened))

    # lxml inspects this for every document, which takes as long as parsing a short one.
    start.__signature__ = inspect.signature(start)  # type: ignore[attr-defined]

    def _start_special(
        self, tag: str, attributes: Mapping[str, str], look: Look, mask: int
    ) -> None:
        get = attributes.get
        if tag == "a":
            self._end_link()
            self._link = (get("href") or get("xlink:href", ""), len(self.pieces))
        elif tag in ("img", "image"):
            if look.shown and not is_tracking_pixel(attributes):
                self._image(get("src", ""), get("alt", ""), look.shown, mask)
        elif tag == "body":
            self._link_hints = link_declarations(attributes)
        elif tag == "meta":
            if get("http-equiv", "").lower() == "refresh":
                self._feature("refresh", get("content", "").partition("=")[2], EVERYWHERE)
        elif tag in _CODE_TAGS:
            applies = get("type", "").lower() in ("", "text/css") and "title" not in attributes
            applies = applies and not self._foreign
            self._code = (get("media", "") if applies else SOME_CLIENTS, len(self.pieces))
            if tag == "script" and "json" not in get("type", ""):
                self._feature(tag, "", EVERYWHERE)
        elif tag == "input":
            self._input(get("type", "").lower(), get("value") or get("placeholder", ""), mask)
        elif tag in _FOREIGN_TAGS:
            self._foreign = True
        else:
            self._feature(tag, get("action") or get("href", ""), look.shown)

    def _turn(self, control: str, mask: int) -> None:
        """Folding turns the text round. Not every client does, so MOST leaves it as written."""
        position = len(self.pieces)
        self.data(control)
        self.spans += ((position, mask & ~MOST or CODE, True), (position + 1, mask, False))

    def _feature(self, kind: str, address: str, mask: int) -> None:
        self.features.append((kind, address, mask, len(self.pieces)))

    def _image(self, source: str, alt: str, shown: int, mask: int) -> None:
        self._feature("image", source[:4].lower(), shown)
        position = len(self.pieces)
        self.data(IMAGE)
        if alt or shown != mask:
            self.data(f" {alt} ")
            self.spans += (
                (position, shown, True),
                (position + 1, shown & MOST if alt else CODE, True),
                (position + 2, mask, False),
            )

    def _input(self, kind: str, label: str, mask: int) -> None:
        if kind == "password":
            self._feature(kind, "", mask)
        elif kind not in ("hidden", "checkbox", "radio", "image"):
            self.data(f" {label} ")

    def end(self, _: str) -> None:
        opened = self._open
        if len(opened) == 1:
            return
        _look, separator, mask, _context, tag = opened.pop()
        if len(opened) < self._backwards_depth:
            self._backwards_depth = 0
            self._turn(_FORWARDS_AGAIN, mask)
        if separator:
            self.data(separator)
        if mask != opened[-1][2]:
            self.spans.append((len(self.pieces), opened[-1][2], False))
        if tag == "a":
            self._end_link()
        elif mask == CODE:
            self._end_code(tag)

    def _end_link(self) -> None:
        if self._link:
            self.links.append((*self._link, len(self.pieces)))
            self._link = None

    def _end_code(self, tag: str) -> None:
        media, start = self._code
        code = "".join(self.pieces[start:])
        if tag == "style":
            self.style_sheets.append((code, media))
        elif tag == "title" and len(code) > _LONGEST_TITLE:
            self.stuffed_titles.append(code)
        if self._foreign and "<" in code:
            self.asides.append(code[code.index("<") :])

    def comment(self, text: str) -> None:
        if condition := _CONDITIONAL.match(text):
            self.asides.append(_NOT_CONTENT.sub("", text[condition.end() :]))
        elif self._foreign and text.startswith("[CDATA["):
            self.data(text[7:].removesuffix("]]"))

    def close(self) -> None:
        self._end_link()


class QuoteRecorder(Recorder):
    """Also notes what the markup says is quoted. Only replies pay for that."""

    def __init__(self, limits: Limits, sheet: Sheet) -> None:
        super().__init__(limits, sheet)
        # The pieces at which quotes start and end, in turn.
        self.quote_edges: list[int] = []
        self._quote_depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        position = len(self.pieces)
        super().start(tag, attributes)
        if not self._quote_depth and (extent := element_quotes(tag, attributes)):
            self.quote_edges.append(position)
            self._quote_depth = len(self._open) if extent == "content" else -1

    start.__signature__ = inspect.signature(start)  # type: ignore[attr-defined]

    def end(self, _: str) -> None:
        super().end(_)
        if len(self._open) < self._quote_depth:
            self.quote_edges.append(len(self.pieces))
            self._quote_depth = 0
