"""From markup to the text and links of each way in which clients render it."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

from bs4 import BeautifulSoup

from gateway.message.formats import STYLE_ELEMENT
from gateway.message.html.builder import (
    BREAK,
    IMAGE,
    QuoteRecorder,
    Recorder,
    RenderingBuilder,
    Span,
)
from gateway.message.html.look import EVERYWHERE, LEAST, MOST, USUAL
from gateway.message.html.nesting import as_browsers_nest
from gateway.message.html.sheet import SOME_CLIENTS, Sheet
from gateway.message.limits import Limits
from gateway.message.quotes import has_words, quoted_lines

_MEDIA = re.compile(r"""\bmedia\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.I)
_LINE_ENDS = re.compile(r"\0[\0 ]*+")
_MARKUP = re.compile(r"<[^<>]*+>|&nbsp;|&#?\w{1,8};")
_WORD = re.compile(r"[^\W\d_]{2}")
# Outlook may draw a shape behind text that has no contrast elsewhere.
_OUTLOOK_SHAPES = "*{text-shadow:0 0}"

# Each sheet's source and media.
StyleSheets = list[tuple[str, str]]
# Whether the piece at an index is among them.
Places = Callable[[int], bool]


@dataclass(frozen=True, slots=True)
class Rendering:
    text: str
    # Each visible link's target and text. A link on an image alone has no text.
    links: tuple[tuple[str, str], ...]
    # Visible images, forms and the like, as their kind and address (for an image, its scheme).
    features: tuple[tuple[str, str], ...]
    # What was split off as quoted, and whether the sender has words of their own besides.
    quote: "Rendering | None" = None
    has_own_words: bool = False


@dataclass(frozen=True, slots=True)
class Page:
    # The usual rendering first, then any others that differ from it.
    renderings: tuple[Rendering, ...]
    hidden: str
    # The same without what lies in a quote.
    own_hidden: str


def render(markup: str, limits: Limits, may_quote: bool, light: bool) -> Page:
    """If `light`, raises Heavy where style rules would take long to match."""
    recorder = QuoteRecorder if may_quote else Recorder
    limits.check("html_elements", markup.count("<") // 2)
    markup = as_browsers_nest(markup)

    # Rules apply to what comes before them too, so they are found ahead of the parse. That guess
    # can be wrong, as when a <style> sits in an attribute, and then we parse again.
    guessed, conditional = _style_sheets(markup)
    sheet = _sheet(guessed + conditional, Sheet(limits, light))
    record = _record(markup, recorder(limits, sheet))
    if _squeezed(record.style_sheets) != _squeezed(guessed):
        sheet = _sheet(record.style_sheets + conditional, Sheet(limits, light))
        record = _record(markup, recorder(limits, sheet))

    hidden = _hidden_text(record, _anywhere)
    own_hidden = hidden
    if hidden and isinstance(record, QuoteRecorder):
        is_quoted, has_own_words = _find_quotes(record, _shown_pieces(record, USUAL))
        if is_quoted and has_own_words:
            own_hidden = _hidden_text(record, lambda at: not is_quoted(at))
    if hidden and record.misnested:
        record.spans = [(start, mask or MOST, opened) for start, mask, opened in record.spans]
    masks = {mask for _, mask, _ in record.spans}
    masks.update(mask for _, _, mask, _ in record.features)
    usual = _rendering(record, USUAL)
    most, least = (
        _rendering(record, way) if any(bool(m & way) != bool(m & USUAL) for m in masks) else usual
        for way in (MOST, LEAST)
    )
    most = _with_asides(most, record.asides, sheet.generated, limits)
    others = (each for each in (most, least) if each is not usual and (each.text or each.links))
    hidden, own_hidden = (
        " ".join((text, *record.stuffed_titles)).strip() for text in (hidden, own_hidden)
    )
    return Page(tuple(dict.fromkeys((usual, *others))), hidden, own_hidden)


def _style_sheets(markup: str) -> tuple[StyleSheets, StyleSheets]:
    """Those in the document, and those in its conditional comments."""
    plain: StyleSheets = []
    conditional: StyleSheets = []
    opened = closed = -1
    position = 0
    for style in STYLE_ELEMENT.finditer(markup):
        opened = max(opened, markup.rfind("<!--", position, style.start()))
        closed = max(closed, markup.rfind("-->", position, style.start()))
        position = style.end()
        if opened <= closed:
            plain.append((style[2], _media(style[1])))
        elif markup.startswith("<!--[if", opened):
            conditional.append((style[2], SOME_CLIENTS))
    if "fillcolor" in markup or "<v:fill" in markup:
        conditional.append((_OUTLOOK_SHAPES, SOME_CLIENTS))
    return plain, conditional


def _media(attributes: str) -> str:
    found = _MEDIA.search(attributes)
    return "".join(filter(None, found.groups())) if found else ""


def _squeezed(style_sheets: StyleSheets) -> StyleSheets:
    return [(css.replace("\r", "").replace("\n", ""), media) for css, media in style_sheets]


def _sheet(style_sheets: StyleSheets, sheet: Sheet) -> Sheet:
    for css, media in style_sheets:
        sheet.add(css, media)
    return sheet


def _record(markup: str, recorder: Recorder) -> Recorder:
    # The line end keeps BeautifulSoup from warning that short text looks like a file name.
    BeautifulSoup(markup + "\n", builder=RenderingBuilder(recorder))
    return recorder


def _with_asides(
    most: Rendering, asides: list[str], generated: list[str], limits: Limits
) -> Rendering:
    if most.quote:
        # These have no place in the text, and clients write neither into a reply.
        return replace(most, quote=_with_asides(most.quote, asides, generated, limits))
    texts, links = [_tidy(BREAK.join(generated))], most.links
    # Most conditional comments hold only layout.
    if worded := [each for each in asides if _WORD.search(_MARKUP.sub("", each))]:
        aside = _rendering(_record("<br>".join(worded), Recorder(limits, Sheet(limits))), MOST)
        texts.append(aside.text)
        links += aside.links
    if not any(texts):
        return most
    return replace(most, text="\n".join(filter(None, (most.text, *texts))), links=links)


def _ranges(record: Recorder) -> "pairwise[tuple[Span, Span]]":
    return pairwise((*record.spans, (len(record.pieces), EVERYWHERE, False)))


def _anywhere(_: int) -> bool:
    return True


def _hidden_text(record: Recorder, within: Places) -> str:
    hidden = (
        "".join(record.pieces[start:end])
        for (start, mask, _), (end, _, _) in _ranges(record)
        if not mask and within(start)
    )
    return _tidy(" ".join(hidden))


def _rendering(record: Recorder, way: int) -> Rendering:
    pieces = _shown_pieces(record, way)
    if not isinstance(record, QuoteRecorder):
        return _gathered(record, way, pieces, _anywhere)
    is_quoted, has_own_words = _find_quotes(record, pieces)
    if not (is_quoted and has_own_words):
        return replace(_gathered(record, way, pieces, _anywhere), has_own_words=has_own_words)

    quoted = list(map(is_quoted, range(len(pieces) + 1)))

    def only(wanted: bool) -> Rendering:
        kept = [piece if q == wanted else BREAK for piece, q in zip(pieces, quoted, strict=False)]
        return _gathered(record, way, kept, lambda at: quoted[at] == wanted)

    return replace(only(False), quote=only(True), has_own_words=True)


def _find_quotes(record: QuoteRecorder, pieces: list[str]) -> tuple[Places | None, bool]:
    """The quoted pieces if there are any, and whether the others hold words."""
    edges = record.quote_edges
    cuts = sorted({0, len(pieces), *edges, *(at for at, p in enumerate(pieces) if p == BREAK)})
    lines = {
        start: text
        for start, end in pairwise(cuts)
        if (text := _tidy(joined := "".join(pieces[start:end]))) or IMAGE in joined
    }
    starts, texts = list(lines), list(lines.values())
    quoted = quoted_lines(texts, [bisect_right(edges, start) % 2 == 1 for start in starts])
    own = " ".join(text for text, is_quoted in zip(texts, quoted, strict=True) if not is_quoted)

    def is_quoted(at: int) -> bool:
        # What shows no text goes with its container, or else with the line before it.
        line = max(bisect_right(starts, at) - 1, 0)
        return bisect_right(edges, at) % 2 == 1 or (
            quoted[line] and bisect_right(edges, starts[line]) % 2 == 0
        )

    return is_quoted if any(quoted) else None, has_words(own)


def _shown_pieces(record: Recorder, way: int) -> list[str]:
    pieces = record.pieces.copy()
    first: Span | None = None
    for span, (end, next_mask, next_opened) in _ranges(record):
        if span[1] & way:
            continue
        first = first or span
        if next_mask & way:
            start, _, opened = first
            # A hidden element leaves no trace. A hidden wrapper around seen text keeps its breaks.
            breaks = (next_opened or not opened) and BREAK in pieces[start:end]
            pieces[start:end] = [BREAK if breaks else ""] * (end - start)
            first = None
    return pieces


def _gathered(record: Recorder, way: int, pieces: list[str], within: Places) -> Rendering:
    links: dict[tuple[str, str], None] = {}
    for target, start, end in record.links:
        if target and (text := "".join(pieces[start:end]).replace(BREAK, " ").strip()):
            links[target, text.replace(IMAGE, "").strip()] = None
    features = dict.fromkeys(
        (kind, to) for kind, to, mask, at in record.features if mask & way and within(at)
    )
    return Rendering(_tidy("".join(pieces)), tuple(links), tuple(features))


def _tidy(text: str) -> str:
    text = " ".join(text.replace(IMAGE, "").split())
    return _LINE_ENDS.sub("\n", text).replace(" \n", "\n").strip()
