"""From markup to the text and links of each way in which clients render it."""

import re
from dataclasses import dataclass
from itertools import pairwise

from bs4 import BeautifulSoup

from gateway.message.formats import STYLE_ELEMENT
from gateway.message.html.builder import BREAK, IMAGE, Recorder, RenderingBuilder, Span
from gateway.message.html.look import EVERYWHERE, LEAST, MOST, USUAL
from gateway.message.html.nesting import as_browsers_nest
from gateway.message.html.sheet import SOME_CLIENTS, Sheet
from gateway.message.limits import Limits

_MEDIA = re.compile(r"""\bmedia\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.I)
_LINE_ENDS = re.compile(r"\0[\0 ]*+")
_MARKUP = re.compile(r"<[^<>]*+>|&nbsp;|&#?\w{1,8};")
_WORD = re.compile(r"[^\W\d_]{2}")

# Each sheet's source and media.
StyleSheets = list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Rendering:
    text: str
    # Each visible link's target and text. A link on an image alone has no text.
    links: tuple[tuple[str, str], ...]
    # Visible images, forms and the like, as their kind and address (for an image, its scheme).
    features: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Page:
    # The usual rendering first, then any others that differ from it.
    renderings: tuple[Rendering, ...]
    hidden: str


def render(markup: str, limits: Limits) -> Page:
    limits.check("html_elements", markup.count("<") // 2)
    markup = as_browsers_nest(markup)

    # Rules apply to what comes before them too, so they are found ahead of the parse. That guess
    # can be wrong, as when a <style> sits in an attribute, and then we parse again.
    guessed, conditional = _style_sheets(markup)
    sheet = _sheet(guessed + conditional, limits)
    record = _record(markup, sheet, limits)
    if _squeezed(record.style_sheets) != _squeezed(guessed):
        sheet = _sheet(record.style_sheets + conditional, limits)
        record = _record(markup, sheet, limits)

    hidden = _hidden_text(record)
    if hidden and record.misnested:
        record.spans = [(start, mask or MOST, opened) for start, mask, opened in record.spans]
    masks = {mask for _, mask, _ in record.spans}
    masks.update(mask for _, _, mask in record.features)
    usual = _rendering(record, USUAL)
    most, least = (
        _rendering(record, way) if any(bool(m & way) != bool(m & USUAL) for m in masks) else usual
        for way in (MOST, LEAST)
    )
    most = _with_asides(most, record.asides, sheet.generated, limits)
    others = (each for each in (most, least) if each is not usual and (each.text or each.links))
    hidden = " ".join((hidden, *record.stuffed_titles)).strip()
    return Page(tuple(dict.fromkeys((usual, *others))), hidden)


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
    return plain, conditional


def _media(attributes: str) -> str:
    found = _MEDIA.search(attributes)
    return "".join(filter(None, found.groups())) if found else ""


def _squeezed(style_sheets: StyleSheets) -> StyleSheets:
    return [(css.replace("\r", "").replace("\n", ""), media) for css, media in style_sheets]


def _sheet(style_sheets: StyleSheets, limits: Limits) -> Sheet:
    sheet = Sheet(limits)
    for css, media in style_sheets:
        sheet.add(css, media)
    return sheet


def _record(markup: str, sheet: Sheet, limits: Limits) -> Recorder:
    builder = RenderingBuilder(limits, sheet)
    # The line end keeps BeautifulSoup from warning that short text looks like a file name.
    BeautifulSoup(markup + "\n", builder=builder)
    return builder.target


def _with_asides(
    most: Rendering, asides: list[str], generated: list[str], limits: Limits
) -> Rendering:
    texts, links = [_tidy(BREAK.join(generated))], most.links
    # Most conditional comments hold only layout.
    if worded := [each for each in asides if _WORD.search(_MARKUP.sub("", each))]:
        aside = _rendering(_record("<br>".join(worded), Sheet(limits), limits), MOST)
        texts.append(aside.text)
        links += aside.links
    if not any(texts):
        return most
    return Rendering("\n".join(filter(None, (most.text, *texts))), links, most.features)


def _ranges(record: Recorder) -> "pairwise[tuple[Span, Span]]":
    return pairwise((*record.spans, (len(record.pieces), EVERYWHERE, False)))


def _hidden_text(record: Recorder) -> str:
    hidden = (
        "".join(record.pieces[start:end])
        for (start, mask, _), (end, _, _) in _ranges(record)
        if not mask
    )
    return _tidy(" ".join(hidden))


def _rendering(record: Recorder, way: int) -> Rendering:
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
    links: dict[tuple[str, str], None] = {}
    for target, start, end in record.links:
        if target and (text := "".join(pieces[start:end]).replace(BREAK, " ").strip()):
            links[target, text.replace(IMAGE, "").strip()] = None
    features = dict.fromkeys((kind, to) for kind, to, mask in record.features if mask & way)
    return Rendering(_tidy("".join(pieces)), tuple(links), tuple(features))


def _tidy(text: str) -> str:
    text = " ".join(text.replace(IMAGE, "").split())
    return _LINE_ENDS.sub("\n", text).replace(" \n", "\n").strip()
