"""What tags and presentational attributes declare, below every style rule (HTML, section 15)."""

from collections.abc import Mapping

from gateway.message.html.declarations import Declaration, Declarations
from gateway.message.html.values import MEDIUM, attribute_colour

STYLING_ATTRIBUTES = frozenset(("hidden", "bgcolor", "background", "color", "size", "text"))

_NONE = Declaration("display", "none")
_PERHAPS_SHOWN = (_NONE, Declaration("display", "block", doubtful=True))
_PERHAPS_HIDDEN = (Declaration("display", "none", doubtful=True),)
_OWN_FONT = (Declaration("font-size", (MEDIUM, 0)), Declaration("color", (0, 0, 0, 1)))

TAG_DECLARATIONS: dict[str, Declarations] = {
    # Fallback content, which clients show when they strip the tag or lack the feature.
    **dict.fromkeys(
        ("noembed", "noframes", "iframe", "video", "audio", "canvas", "datalist", "dialog", "rp"),
        _PERHAPS_SHOWN,
    ),
    **dict.fromkeys(("noscript", "object", "details", "select", "defs"), _PERHAPS_HIDDEN),
    **dict.fromkeys(("button", "textarea", "input"), _OWN_FONT),
}
LINK = (Declaration("color", (0, 0, 0.93, 1)),)

_TAKE_BACKGROUND = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee")


def attribute_declarations(tag: str, attributes: Mapping[str, str]) -> Declarations:
    found = [_NONE] if "hidden" in attributes else []
    if tag in _TAKE_BACKGROUND:
        if background := attribute_colour(attributes.get("bgcolor", "")):
            found.append(Declaration("background-color", background))
        if attributes.get("background"):
            found.append(Declaration("background-image", True))
    name = {"font": "color", "body": "text"}.get(tag)
    if name and (colour := attribute_colour(attributes.get(name, ""))):
        found.append(Declaration("color", colour))
    # The smallest <font size> is still legible.
    if tag == "font" and attributes.get("size", "").strip(" +-")[:1].isdigit():
        found.append(Declaration("font-size", (MEDIUM, 0)))
    return tuple(found)


def is_tracking_pixel(attributes: Mapping[str, str]) -> bool:
    sides = (attributes.get("width", ""), attributes.get("height", ""))
    return any(side.removesuffix("px") in ("0", "1", "2") for side in sides)
