"""The parser's target: it notes each piece of text and who would see it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from gateway.message.html.attributes import (
    LINK_DECLARATIONS,
    STYLING_ATTRIBUTES,
    attribute_declarations,
    is_tracking_pixel,
    link_declarations,
)
from gateway.message.html.declarations import Declarations
from gateway.message.html.element import (
    CODE,
    CODE_TAGS,
    FOREIGN_TAGS,
    ROOT,
    Element,
    cached_element,
    element,
)
from gateway.message.html.look import EVERYWHERE, MOST
from gateway.message.html.nesting import LOOK_BACK, is_misplaced
from gateway.message.html.sheet import NO_RULES, SOME_CLIENTS, Sheet, StyleSheets
from gateway.message.limits import Limits
from gateway.message.quotes import element_quotes

# Markers among the pieces of text. The parser itself never emits NUL.
BREAK, IMAGE = "\0", "\ufffc"
_BACKWARDS, _FORWARDS_AGAIN = "\u202e", "\u202c"

# From this piece on, text is shown in the renderings of this mask; and whether an element starts
# here, rather than ends.
Span = tuple[int, int, bool]

_CONDITIONAL = re.compile(r"\[if [^\]]{0,200}\]>", re.I)
_NOT_CONTENT = re.compile(r"<(xml|style)\b(?:[^<]++|<(?!/\1))*+", re.I)
_LONGEST_TITLE = 300
_LONGEST_CACHED = 1000


@dataclass(slots=True)
class Record:
    may_quote: bool
    pieces: list[str] = field(default_factory=list)
    # The last stands at the end of the pieces.
    spans: list[Span] = field(default_factory=lambda: [(0, EVERYWHERE, True)])
    # Each link's target and the range of its pieces.
    links: list[tuple[str, int, int]] = field(default_factory=list)
    # Markup of note, as its kind, its address, the mask of who sees it and its piece.
    features: list[tuple[str, str, int, int]] = field(default_factory=list)
    # The pieces at which the markup starts and ends quotes, in turn.
    quote_edges: list[int] = field(default_factory=list)
    style_sheets: StyleSheets = field(default_factory=list)
    # Markup that is a comment or code to this parser, and content to some clients.
    asides: list[str] = field(default_factory=list)
    stuffed_titles: list[str] = field(default_factory=list)
    # Whether browsers may end a hiding element elsewhere.
    misnested: bool = False


class Recorder:
    """`start` and `end` run for every tag, so they make few calls."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self.data = self._pieces.append

    def begin(self, limits: Limits, sheet: Sheet, may_quote: bool) -> Record:
        """The record of the next document, which is complete once that is closed."""
        self._record = Record(may_quote)
        self._limits = limits
        self._deepest = limits.html_nesting
        self._match = sheet.match if sheet else None
        self._open = [ROOT]
        self._link: tuple[str, int] | None = None
        self._link_hints = LINK_DECLARATIONS
        self._code = ("", 0)
        self._foreign = False
        self._backwards_depth = self._quote_depth = 0
        return self._record

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        opened, record = self._open, self._record
        parent, depth = opened[-1], len(opened)
        if depth >= self._deepest:
            self._limits.check("html_nesting", depth + 1)
        matched = self._match(depth, parent.tag, tag, attributes) if self._match else NO_RULES
        style = ""
        hints: Declarations = ()
        if attributes:
            style = attributes.get("style", "")
            if not STYLING_ATTRIBUTES.isdisjoint(attributes):
                hints = attribute_declarations(tag, attributes)
            if tag == "a" and "href" in attributes:
                hints = self._link_hints + hints
        make = cached_element if len(style) + len(tag) < _LONGEST_CACHED else element
        this = make(parent.look, tag, style, matched, hints)
        mask = this.mask
        if mask != parent.mask:
            record.spans.append((len(self._pieces), mask, True))
        if not this.look.text_shown & parent.mask & MOST and mask != CODE and not record.misnested:
            record.misnested = is_misplaced(tag, [each.tag for each in opened[-LOOK_BACK:]])
        if (
            record.may_quote
            and not self._quote_depth
            and (extent := element_quotes(tag, attributes))
        ):
            record.quote_edges.append(len(self._pieces))
            self._quote_depth = depth if extent == "content" else -1
        if this.separator:
            self._pieces.append(this.separator)
        opened.append(this)
        if this.is_noted:
            self._note(this, attributes)

    def _note(self, this: Element, attributes: Mapping[str, str]) -> None:
        tag, look, mask, get = this.tag, this.look, this.mask, attributes.get
        if this.runs_backwards and not self._backwards_depth:
            self._backwards_depth = len(self._open)
            self._turn(_BACKWARDS, mask)
        if tag == "a":
            self._end_link()
            self._link = (get("href") or get("xlink:href", ""), len(self._pieces))
        elif tag in ("img", "image"):
            if look.shown and not is_tracking_pixel(attributes):
                self._image(get("src", ""), get("alt", ""), look.shown, mask)
        elif tag == "body":
            self._link_hints = link_declarations(attributes)
        elif tag == "meta":
            if get("http-equiv", "").lower() == "refresh":
                self._feature("refresh", get("content", "").partition("=")[2], EVERYWHERE)
        elif tag in CODE_TAGS:
            self._start_code(tag, attributes)
        elif tag == "input":
            self._input(get("type", "").lower(), get("value") or get("placeholder", ""), mask)
        elif tag in FOREIGN_TAGS:
            self._foreign = True
        elif tag in ("area", "form", "base"):
            self._feature(tag, get("action") or get("href", ""), look.shown)

    def _start_code(self, tag: str, attributes: Mapping[str, str]) -> None:
        kind = attributes.get("type", "")
        applies = kind.lower() in ("", "text/css") and not ("title" in attributes or self._foreign)
        self._code = (attributes.get("media", "") if applies else SOME_CLIENTS, len(self._pieces))
        if tag == "script" and "json" not in kind:
            self._feature(tag, "", EVERYWHERE)

    def _turn(self, control: str, mask: int) -> None:
        """Folding turns the text round. Not every client does, so MOST leaves it as written."""
        position = len(self._pieces)
        self.data(control)
        self._record.spans += ((position, mask & ~MOST or CODE, True), (position + 1, mask, False))

    def _feature(self, kind: str, address: str, mask: int) -> None:
        self._record.features.append((kind, address, mask, len(self._pieces)))

    def _image(self, source: str, alt: str, shown: int, mask: int) -> None:
        self._feature("image", source[:4].lower(), shown)
        position = len(self._pieces)
        self.data(IMAGE)
        if alt or shown != mask:
            self.data(f" {alt} ")
            self._record.spans += (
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
        if opened[-1] is ROOT:
            return
        this = opened.pop()
        if this.runs_backwards and len(opened) < self._backwards_depth:
            self._backwards_depth = 0
            self._turn(_FORWARDS_AGAIN, this.mask)
        if this.separator:
            self._pieces.append(this.separator)
        if this.mask != opened[-1].mask:
            self._record.spans.append((len(self._pieces), opened[-1].mask, False))
        if this.is_noted:
            if this.tag == "a":
                self._end_link()
            elif this.mask == CODE:
                self._end_code(this.tag)
        if self._quote_depth and self._quote_depth == len(opened):
            self._record.quote_edges.append(len(self._pieces))
            self._quote_depth = 0

    def _end_link(self) -> None:
        if self._link:
            self._record.links.append((*self._link, len(self._pieces)))
            self._link = None

    def _end_code(self, tag: str) -> None:
        media, start = self._code
        code = "".join(self._pieces[start:])
        if tag == "style":
            self._record.style_sheets.append((code, media))
        elif tag == "title" and len(code) > _LONGEST_TITLE:
            self._record.stuffed_titles.append(code)
        if self._foreign and "<" in code:
            self._record.asides.append(code[code.index("<") :])

    def comment(self, text: str) -> None:
        if condition := _CONDITIONAL.match(text):
            self._record.asides.append(_NOT_CONTENT.sub("", text[condition.end() :]))
        elif self._foreign and text.startswith("[CDATA["):
            self.data(text[7:].removesuffix("]]"))

    def close(self) -> None:
        self._end_link()
        self._record.spans.append((len(self._pieces), EVERYWHERE, False))
        self._record.pieces += self._pieces
        self._pieces.clear()
        # An idle recorder holds on to no message.
        del self._record, self._match
