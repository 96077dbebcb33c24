"""From markup to the text and links of each way in which clients render it."""

import re
from dataclasses import dataclass
from itertools import pairwise

from bs4 import BeautifulSoup

from gateway.message.html.builder import BREAK, IMAGE, Recorder, RenderingBuilder, Span
from gateway.message.html.look import EVERYWHERE, MOST, RENDERINGS, USUAL
from gateway.message.html.sheet import Sheet
from gateway.message.limits import Limits

_STYLE_ELEMENT = re.compile(r"<style\b([^<>]*+)>((?:[^<]++|<(?!/style))*+)", re.I)
_MEDIA = re.compile(r"""\bmedia\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.I)
# Browsers ignore the slash in <div/>, and libxml2 does not.
_SELF_CLOSED = re.compile(r"(<(?:div|span|p|font|a|b|i|td|table)\s[^<>]*+)(?<=[\"' ]/)>", re.I)
# Browsers carry on inside whatever is open, and libxml2 closes it.
_END_OF_PAGE = re.compile(r"</(?:body|html)\s*+>", re.I)
_LINE_ENDS = re.compile(r"\0[\0 ]*+")
_MARKUP = re.compile(r"<[^<>]*+>|&nbsp;|&#?\w{1,8};")
_WORD = re.compile(r"[^\W\d_]{2}")


@dataclass(frozen=True, slots=True)
class Rendering:
    text: str
    # Each visible link's target and text. A link on an image alone has no text.
    links: tuple[tuple[str, str], ...]
    # Visible images, forms and the like, as their kind and address.
    features: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Page:
    # The usual rendering first, then any others that differ from it.
    renderings: tuple[Rendering, ...]
    hidden: str


def render(markup: str, limits: Limits) -> Page:
    limits.check("html_elements", markup.count("<") // 2)
    markup = _END_OF_PAGE.sub("", markup.replace("\0", ""))
    if "/>" in markup:
        markup = _SELF_CLOSED.sub(lambda tag: tag[1][:-1] + ">", markup)

    # Rules apply to what comes before them too, so they are found ahead of the parse. That guess
    # is wrong where a <style> sits in a comment or an attribute, and then we parse again.
    guessed = [(css, _media(attributes)) for attributes, css in _STYLE_ELEMENT.findall(markup)]
    sheet = _sheet(guessed, limits)
    record = _record(markup, sheet, limits)
    if _squeezed(record.style_sheets) != _squeezed(guessed):
        sheet = _sheet(record.style_sheets, limits)
        record = _record(markup, sheet, limits)

    masks = {span.mask & EVERYWHERE for span in record.spans}
    masks.update(mask for _, _, mask in record.features)
    extra = _tidy(BREAK.join((*sheet.generated, *_outlook_text(record, limits))))
    renderings = {_rendering(record, USUAL, ""): None}
    for way in RENDERINGS[1:]:
        more = extra if way == MOST else ""
        if more or any(bool(mask & way) != bool(mask & USUAL) for mask in masks):
            other = _rendering(record, way, more)
            if other.text or other.links:
                renderings[other] = None
    hidden = [piece for span, end in _ranges(record) if not span.mask
              for piece in (*record.pieces[span.start : end.start], " ")]  # fmt: skip
    return Page(tuple(renderings), _tidy("".join(hidden)))


def _media(attributes: str) -> str:
    found = _MEDIA.search(attributes)
    return "".join(filter(None, found.groups())) if found else ""


def _squeezed(style_sheets: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(css.replace("\r", "").replace("\n", ""), media) for css, media in style_sheets]


def _sheet(style_sheets: list[tuple[str, str]], limits: Limits) -> Sheet:
    sheet = Sheet(limits)
    for css, media in style_sheets:
        sheet.add(css, media)
    return sheet


def _record(markup: str, sheet: Sheet, limits: Limits) -> Recorder:
    builder = RenderingBuilder(limits, sheet)
    # The line end keeps BeautifulSoup from warning that short text looks like a file name.
    BeautifulSoup(markup + "\n", builder=builder)
    return builder.target


def _outlook_text(record: Recorder, limits: Limits) -> list[str]:
    """The text in conditional comments, most of which hold only layout."""
    worded = [each for each in record.outlook_only if _WORD.search(_MARKUP.sub("", each))]
    if not worded:
        return []
    outlook = _record("<br>".join(worded), Sheet(limits), limits)
    return _rendering(outlook, MOST, "").text.split("\n")


def _ranges(record: Recorder) -> "pairwise[tuple[Span, Span]]":
    return pairwise((*record.spans, Span(len(record.pieces), EVERYWHERE, False)))


def _rendering(record: Recorder, way: int, extra: str) -> Rendering:
    pieces = record.pieces.copy()
    first: Span | None = None
    for span, following in _ranges(record):
        if span.mask & way:
            continue
        first = first or span
        if following.mask & way:
            start, end = first.start, following.start
            # A hidden element leaves no trace. A hidden wrapper around seen text keeps its breaks.
            wraps = following.opened or not first.opened
            breaks = wraps and BREAK in pieces[start:end]
            pieces[start:end] = [BREAK if breaks else ""] * (end - start)
            first = None
    links = {}
    for target, start, end in record.links:
        if target and (text := "".join(pieces[start:end]).replace(BREAK, " ").strip()):
            links[target, text.replace(IMAGE, "").strip()] = None
    features = dict.fromkeys((kind, to) for kind, to, mask in record.features if mask & way)
    text = "\n".join(filter(None, (_tidy("".join(pieces)), extra)))
    return Rendering(text, tuple(links), tuple(features))


def _tidy(text: str) -> str:
    text = " ".join(text.replace(IMAGE, "").split())
    return _LINE_ENDS.sub("\n", text).replace(" \n", "\n").strip()
