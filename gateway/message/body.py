"""From the MIME tree to views: each thing that a client may show, on its own."""

import re
from dataclasses import replace
from itertools import compress
from operator import not_
from typing import TYPE_CHECKING

from gateway.message.charsets import decode
from gateway.message.content import Kind, View
from gateway.message.formats import (
    Format,
    attachment_signal,
    formats_of,
    is_drawing_with_text,
    is_long_markup,
    is_long_text,
    is_raster,
    markup_of,
    runs_code,
)
from gateway.message.headers import decode_words, field_text, header_fields
from gateway.message.limits import Heavy, Limits
from gateway.message.links import Links
from gateway.message.mime import Part
from gateway.message.pictures import PictureReader
from gateway.message.plain import calendar_text, plain_text, unfolded, without_armour
from gateway.message.quotes import has_words, lines_of, quoted_lines
from gateway.message.views import MOST_VIEWS, capped, joined, richness

if TYPE_CHECKING:
    from gateway.message.html.text import Rendering

# The start of each attachment is read even when others have spent the budget.
_ALWAYS_READ = 4096
# More letters than any preheader has.
_SALT = re.compile(r"(?:[\W\d_]*+.){600}", re.S)
# Webmail strips a drawing from a page, but one that is a file is shown.
_AS_A_FILE = "<style>svg{display:inline}</style>"
_COPIES = ("message/rfc822", "text/rfc822-headers")


class Body:
    def __init__(self, limits: Limits, ocr: bool, may_quote: bool, light: bool) -> None:
        """A `light` body raises Heavy before any work that is slow or native."""
        self.may_quote = may_quote
        # Whether attached messages were read as quotes.
        self.quotes_messages = False
        # The links and signals are the sender's own.
        self.links = Links()
        self.quoted_links = Links()
        self.signals: set[str] = set()
        self.hidden: list[str] = []
        self.notes: list[str] = []
        self._limits = limits
        self._ocr = ocr
        self._light = light
        self._views: list[View] = []
        # The views in which a sender who may quote has words, with what was split off each.
        self._worded: dict[View, list[View]] = {}
        # Attached messages wait here until we know whether the body has words.
        self._copies: list[Part] | None = [] if may_quote else None
        self._characters = self._attached_characters = 0
        self._pictures: PictureReader | None = None

    def views(self, root: Part) -> tuple[View, ...]:
        shown = [view for view in self._walk(root, attached=False) if view.text or view.traits]
        if self._copies:
            self._read_copies(self._copies, any(view in self._worded for view in shown))
        quotes = (quote for view in shown for quote in self._worded.get(view, ()))
        # Each part of a joined body stays a view as well, so that a decoy cannot dilute it.
        others = (view for view in self._views if view.text or view.traits)
        views = list(dict.fromkeys((joined(shown), *quotes, *others)))
        if len(views) > MOST_VIEWS:
            own = [view for view in views if view.kind != "quote"]
            if len(own) > MOST_VIEWS:
                self.signals.add("many-parts")
            views = capped(own) + capped([view for view in views if view.kind == "quote"])
        return tuple(views)

    def _read_copies(self, copies: list[Part], as_quotes: bool) -> None:
        self._copies = None
        first, own = len(self._views), (self.links, self.signals)
        if as_quotes:
            self.quotes_messages = True
            self.links, self.signals = self.quoted_links, set()
        for copy in copies:
            self._walk(copy, attached=True)
        if as_quotes:
            self.links, self.signals = own
            self._views[first:] = [replace(view, kind="quote") for view in self._views[first:]]

    def _walk(self, part: Part, attached: bool) -> list[View]:
        """Record every view under this part, and return those that most clients show inline."""
        if self._copies is not None and part.type in _COPIES:
            self._copies.append(part)
            return []
        if part.type == "message/rfc822":
            self._attached_message(part.children[0])
            return []
        attached = attached or part.attached
        if not part.children:
            return self._leaf(part, attached)
        shown = [self._walk(child, attached) for child in part.children]
        if part.type == "multipart/alternative":
            # Of equals, clients show the last (RFC 2046, section 5.1.4).
            return max(shown[::-1], key=richness)
        return [view for views in shown for view in views]

    def _attached_message(self, message: Part) -> None:
        first = len(self._views)
        self._walk(message, attached=True)
        fields = header_fields(message.head)
        subject = " ".join(decode_words(field_text(f)) for name, f in fields if name == b"subject")
        if subject:
            self._count(subject)
            views = self._views[first : first + 1] or [View("", "attachment")]
            text = f"{subject}\n{views[0].text}".strip()
            self._views[first : first + 1] = [View(text, "attachment", views[0].traits)]

    def _leaf(self, part: Part, attached: bool) -> list[View]:
        if part.filename and (signal := attachment_signal(part)):
            self.signals.add(signal)
        first = len(self._views)
        for index, form in enumerate(formats_of(part)):
            inline = not (attached or index) and part.type.startswith("text/")
            if form in (Format.PDF, Format.IMAGE):
                self._picture(part.content, form is Format.PDF, part.filename or part.type)
            elif form in (Format.HTML, Format.SVG):
                is_file = part.attached or not part.type.startswith("text/") or index > 0
                self._markup(part, form, inline, is_file)
            elif form is not Format.OTHER:
                self._plain(part, form, inline)
        return [view for view in self._views[first : first + 1] if view.kind != "attachment"]

    def _markup(self, part: Part, form: Format, inline: bool, is_file: bool) -> None:
        markup, images = markup_of(part)
        if not inline:
            markup = _AS_A_FILE + self._within_budget(markup, part)
        if is_file and (form is Format.HTML or part.attached):
            self.signals.add(f"{form.name.lower()}-attachment")
        if is_file and runs_code(markup):
            self.signals.add("active-attachment")
        self._html(markup, images, "html" if inline else "attachment", is_file)

    def _plain(self, part: Part, form: Format, inline: bool) -> None:
        content = unfolded(part.content) if form is Format.CALENDAR else part.content
        source = decode(content, part.charset)
        if not inline:
            source = self._within_budget(source, part)
        if self._light and is_long_text(source):
            raise Heavy
        if form is Format.CALENDAR:
            text, markup = calendar_text(source)
            self._text(text, "attachment")
            if markup:
                self._html(markup, [], "attachment", is_file=False)
        else:
            is_body = inline and part.type != "text/rfc822-headers"
            self._text(plain_text(source, part.parameters), "plain" if is_body else "attachment")

    def _within_budget(self, text: str, part: Part) -> str:
        """A long log or table is no reason to refuse a message."""
        allowed = max(self._limits.attachment_text - self._attached_characters, _ALWAYS_READ)
        self._attached_characters += len(text)
        if len(text) > allowed:
            self._skipped(part.filename or part.type, "it is over the text budget")
        return text[:allowed]

    def _skipped(self, name: str, reason: str) -> None:
        self.notes.append(f"{name[:80]!r} was not read in full: {reason}")
        self.signals.add("attachment-not-read")

    def _count(self, text: str) -> None:
        self._characters += len(text)
        self._limits.check("text", self._characters)

    def _text(self, text: str, kind: Kind, traits: tuple[str, ...] = ()) -> None:
        text = text.replace("\0", "")
        self._count(text)
        if kind == "plain" and self.may_quote:
            lines = lines_of(text)
            quoted = quoted_lines(lines)
            if has_words(own := "".join(compress(lines, map(not_, quoted))).strip()):
                quote = "".join(compress(lines, quoted)).strip()
                self.links.add_written(own)
                self.quoted_links.add_written(quote)
                self._own_words(View(own), [View(quote, "quote")] if quote else [])
                return
        self.links.add_written(text)
        self._views.append(View(text, kind, traits))

    def _own_words(self, view: View, quotes: list[View]) -> None:
        self._worded[view] = quotes
        self._views += view, *quotes

    def _html(self, markup: str, images: list[bytes], kind: Kind, is_file: bool) -> None:
        from gateway.message.html.render import render

        if self._light and (images or is_long_markup(markup)):
            raise Heavy
        self._count(markup)
        page = render(markup, self._limits, self.may_quote and kind == "html", self._light)
        for rendering in page.renderings:
            view, quote = _html_view(rendering, kind, self.links), rendering.quote
            if rendering.has_own_words:
                quotes = [_html_view(quote, "quote", self.quoted_links)] if quote else []
                self._own_words(view, [each for each in quotes if each.text or each.traits])
            else:
                self._views.append(view)
            for feature, _ in rendering.features:
                if feature == "password":
                    self.signals.add("password-field")
                elif is_file and feature in ("script", "refresh", "form"):
                    self.signals.add("active-attachment")
        if page.hidden:
            self.hidden.append(page.hidden)
            if _SALT.match(page.own_hidden):
                self.signals.add("much-hidden-text")
        for image in images:
            if is_drawing_with_text(image):
                self._html(_AS_A_FILE + decode(image), [], "attachment", is_file=False)
            if is_raster(image):
                self._picture(image, False, "an embedded image")

    def _picture(self, data: bytes, is_pdf: bool, name: str) -> None:
        if self._light:
            raise Heavy
        self._pictures = self._pictures or PictureReader(self._limits, self._ocr)
        found = self._pictures.read(data, is_pdf)
        if found.skipped:
            self._skipped(name, found.skipped)
        traits = self.links.add_marked_up([(link, link) for link in found.links], ())
        self._text("\n".join(found.texts).strip(), "attachment", traits)
        for payload in found.qr_codes:
            traits = self.links.add_marked_up([(payload, payload)], ())
            self._text(payload, "attachment", traits)
            if payload.lstrip().lower().startswith(("http:", "https:", "www.")):
                self.signals.add("qr-link")


def _html_view(rendering: "Rendering", kind: Kind, links: Links) -> View:
    traits = links.add_marked_up(rendering.links, rendering.features)
    links.add_written(rendering.text)
    return View(without_armour(rendering.text), kind, traits)
