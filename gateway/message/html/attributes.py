"""What tags and presentational attributes declare, below every style rule (HTML, section 15)."""

from collections.abc import Mapping
from functools import lru_cache

from gateway.message.html.declarations import (
    Declaration,
    Declarations,
    declare,
    doubted,
    parse_declarations,
)
from gateway.message.html.values import MEDIUM, attribute_colour

_SVG_ATTRIBUTES = ("display", "visibility", "opacity", "fill-opacity", "font-size", "fill")
STYLING_ATTRIBUTES = frozenset(
    ("hidden", "popover", "bgcolor", "background", "color", "size", "text", "dir", *_SVG_ATTRIBUTES)
)

_NONE = Declaration("display", "none")
_PERHAPS_SHOWN = (_NONE, Declaration("display", "block", doubtful=True))
_PERHAPS_HIDDEN = (Declaration("display", "none", doubtful=True),)
_OWN_FONT = (Declaration("font-size", (MEDIUM, 0)), Declaration("color", (0, 0, 0, 1)))
_CONTROL = (*_OWN_FONT, Declaration("background-color", (0.94, 0.94, 0.94, 1)))
_RIGHT_TO_LEFT = (Declaration("direction", True),)

LINK_DECLARATIONS: Declarations = (Declaration("color", (0, 0, 0.93, 1)),)
TAG_DECLARATIONS: dict[str, Declarations] = {
    # Fallback content, which clients show when they strip the tag or lack the feature.
    **dict.fromkeys(
        ("noembed", "noframes", "iframe", "video", "audio", "canvas", "datalist", "dialog", "rp"),
        _PERHAPS_SHOWN,
    ),
    **dict.fromkeys(("noscript", "object", "details", "defs", "xml"), _PERHAPS_HIDDEN),
    **dict.fromkeys(("svg", "marquee", "annotation"), _PERHAPS_HIDDEN),
    **dict.fromkeys(("desc", "metadata", "meter", "progress", "mphantom"), _PERHAPS_HIDDEN),
    **dict.fromkeys(("button", "textarea", "input"), _CONTROL),
    "select": _CONTROL + _PERHAPS_HIDDEN,
    "mark": (*_OWN_FONT[1:], Declaration("background-color", (1, 1, 0, 1))),
    "bdo": (Declaration("unicode-bidi", True),),
    # No style shows a template's content.
    "template": (Declaration("display", "none", important=True),),
}

_TINY = ("0", "1", "2", "0px", "1px", "2px")
_TAKE_BACKGROUND = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee")


def attribute_declarations(tag: str, attributes: Mapping[str, str]) -> Declarations:
    get = attributes.get
    found = (_NONE,) if "hidden" in attributes else _PERHAPS_HIDDEN * ("popover" in attributes)
    if get("dir", "").lower() == "rtl":
        found += _RIGHT_TO_LEFT
    if tag == "font":
        return found + _font(get("color", "")[:128], get("size", "")[:8])
    if tag in ("text", "tspan", "g"):
        return found + _drawing(attributes)
    if tag not in _TAKE_BACKGROUND:
        return found
    text = _font(get("text", "")[:128], "") if tag == "body" else ()
    return found + text + _background(get("bgcolor", "")[:128], bool(get("background")))


def link_declarations(body_attributes: Mapping[str, str]) -> Declarations:
    """Webmail drops the colour that <body link> gives."""
    return LINK_DECLARATIONS + doubted(_font(body_attributes.get("link", "")[:128], ""))


def _drawing(attributes: Mapping[str, str]) -> Declarations:
    """They are doubtful, since these tags may stand outside an SVG."""
    block = ";".join(f"{name}:{attributes[name]}" for name in _SVG_ATTRIBUTES if name in attributes)
    return doubted(parse_declarations(block.replace("fill:", "color:").replace("fill-", "")))


@lru_cache(maxsize=1024)
def _font(colour: str, size: str) -> Declarations:
    parsed = attribute_colour(colour)
    found = (declare("color", parsed),) if parsed else ()
    # The smallest <font size> is still legible.
    return found + _OWN_FONT[:1] if size.strip(" +-")[:1].isdigit() else found


@lru_cache(maxsize=1024)
def _background(colour: str, has_image: bool) -> Declarations:
    parsed = attribute_colour(colour)
    found = (declare("background-color", parsed),) if parsed else ()
    return (*found, declare("background-image", True)) if has_image else found


def is_tracking_pixel(attributes: Mapping[str, str]) -> bool:
    return attributes.get("width") in _TINY or attributes.get("height") in _TINY
