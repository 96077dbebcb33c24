"""From markup to each way in which clients render it."""

import re
from dataclasses import dataclass, replace

from gateway.message.formats import STYLE_ELEMENT
from gateway.message.html.builder import record_of
from gateway.message.html.look import LEAST, MOST
from gateway.message.html.nesting import as_browsers_nest
from gateway.message.html.recorder import BREAK
from gateway.message.html.sheet import SOME_CLIENTS, Sheet, StyleSheets
from gateway.message.html.text import Rendering, Typesetter
from gateway.message.limits import Limits

_MEDIA = re.compile(r"""\bmedia\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.I)
_MARKUP = re.compile(r"<[^<>]*+>|&nbsp;|&#?\w{1,8};")
_WORD = re.compile(r"[^\W\d_]{2}")
# Outlook may draw a shape behind text that has no contrast elsewhere.
_OUTLOOK_SHAPES = "*{text-shadow:0 0}"


@dataclass(frozen=True, slots=True)
class Page:
    # The usual rendering first, then any others that differ from it.
    renderings: tuple[Rendering, ...]
    hidden: str
    # The same without what lies in a quote.
    own_hidden: str


def render(markup: str, limits: Limits, may_quote: bool, light: bool) -> Page:
    """If `light`, raises Heavy where style rules would take long to match."""
    if len(markup) > limits.html_elements:
        limits.check("html_elements", markup.count("<") // 2)
    markup = as_browsers_nest(markup)

    # Rules apply to what comes before them too, so they are found ahead of the parse. That guess
    # can be wrong, as when a <style> sits in an attribute, and then we parse again.
    guessed, conditional = _style_sheets(markup)
    sheet = Sheet(guessed + conditional, limits, light)
    record = record_of(markup, limits, sheet, may_quote)
    if record.style_sheets != guessed and _squeezed(record.style_sheets) != _squeezed(guessed):
        sheet = Sheet(record.style_sheets + conditional, limits, light)
        record = record_of(markup, limits, sheet, may_quote)

    typesetter = Typesetter(record)
    hidden, own_hidden = typesetter.hidden_text()
    if hidden and record.misnested:
        record.spans = [(start, mask or MOST, opened) for start, mask, opened in record.spans]
    most, least = typesetter.rendering(MOST), typesetter.rendering(LEAST)
    if record.asides or sheet.generated:
        generated = typesetter.tidy(BREAK.join(sheet.generated))
        most = _with_asides(most, record.asides, generated, limits)
    renderings = [typesetter.usual]
    for each in (most, least):
        if (each.text or each.links) and each not in renderings:
            renderings.append(each)
    titles = record.stuffed_titles
    return Page(
        tuple(renderings),
        " ".join((hidden, *titles)).strip(),
        " ".join((own_hidden, *titles)).strip(),
    )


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
    if "<v:" in markup and ("fillcolor" in markup or "<v:fill" in markup):
        conditional.append((_OUTLOOK_SHAPES, SOME_CLIENTS))
    return plain, conditional


def _media(attributes: str) -> str:
    found = _MEDIA.search(attributes)
    return "".join(filter(None, found.groups())) if found else ""


def _squeezed(style_sheets: StyleSheets) -> StyleSheets:
    return [(css.replace("\r", "").replace("\n", ""), media) for css, media in style_sheets]


def _with_asides(most: Rendering, asides: list[str], generated: str, limits: Limits) -> Rendering:
    if most.quote:
        # These have no place in the text, and clients write neither into a reply.
        return replace(most, quote=_with_asides(most.quote, asides, generated, limits))
    texts, links = [generated], most.links
    # Most conditional comments hold only layout.
    if worded := [each for each in asides if _WORD.search(_MARKUP.sub("", each))]:
        record = record_of("<br>".join(worded), limits, Sheet([], limits))
        aside = Typesetter(record).rendering(MOST)
        texts.append(aside.text)
        links += aside.links
    if not any(texts):
        return most
    return replace(most, text="\n".join(filter(None, (most.text, *texts))), links=links)
