"""The cascade: from an element's declarations and its parent's look, whether its text is seen."""

from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from gateway.message.html.boxes import OVERFLOWS, idle_properties, is_collapsed, is_moved_away
from gateway.message.html.declarations import OFFSETS, Declarations
from gateway.message.html.values import (
    BLACK,
    INHERIT,
    MEDIUM,
    TRANSPARENT,
    UNKNOWN,
    UNREAD,
    WHITE,
    Colour,
    Keyword,
    over,
)

USUAL, MOST, LEAST = RENDERINGS = (1, 2, 4)
EVERYWHERE = USUAL | MOST | LEAST

# Text is hidden below these, and LEAST also leaves out what is barely legible.
_SMALLEST_FONT = {USUAL: 3.5, MOST: 3.5, LEAST: 5.5}
_FAINTEST_CONTRAST = {USUAL: 0.07, MOST: 0.07, LEAST: 0.13}

_BLOCK_TAGS = """address article aside blockquote body br caption center dd details dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li listing main menu
    nav ol option p plaintext pre section summary table tbody textarea tfoot thead tr ul xmp text
    foreignobject"""
DEFAULT_DISPLAY = dict.fromkeys(_BLOCK_TAGS.split(), "block") | {"td": "cell", "th": "cell"}
DEFAULT_DISPLAY |= {"img": "inline-box", "button": "inline-box"}
_DRAWN_LIKE = dict.fromkeys(_BLOCK_TAGS.split(), "div") | {"td": "td", "th": "td", "tbody": "tr"}
_DRAWN_LIKE |= {tag: tag for tag in ("table", "tr", "img", "button")}
_SEPARATORS = {"block": "\0", "table": "\0", "cell": " "}

# For each property, the values that conceal and that reveal.
_EXTREMES: dict[str, tuple[Any, Any]] = {
    "display": ("none", "inline"),
    "visibility": (False, True),
    "opacity": (0.0, 1.0),
    "font-size": ((0, 0), (MEDIUM, 0)),
    "color": (TRANSPARENT, None),
    "background-color": (TRANSPARENT, None),
    "position": ("out", "static"),
}
_REVEAL_WHEN_TRUE = ("background-image", "text-shadow", "has-effect")
_VARY_BY_RENDERING = (
    *_REVEAL_WHEN_TRUE,
    *OFFSETS,
    *OVERFLOWS,
    "position",
    "transform",
    "clip-path",
)
_PRECEDENCE = attrgetter("important", "name")


class Style(NamedTuple):
    """What an element hands down in one rendering. None is a colour that we cannot know."""

    visible: bool = True
    opacity: float = 1.0
    size: float = MEDIUM
    colour: Colour | None = BLACK
    background: Colour | None = WHITE
    indented_away: bool = False
    # Off the screen, or in a collapsed box.
    out_of_sight: bool = False
    # Under a filter, a transform or the like, so that size, colour and clipping prove nothing.
    has_effect: bool = False


class Look:
    """An element's style in each rendering, or None where it and all within it are gone."""

    __slots__ = ("shown", "styles", "text_shown")

    def __init__(self, styles: tuple[Style | None, ...]) -> None:
        self.styles = styles
        # Masks of the renderings that show an image here, and that show text here.
        self.shown = self.text_shown = 0
        for rendering, style in zip(RENDERINGS, styles, strict=True):
            if style and style.visible and style.opacity > 0.05 and not style.out_of_sight:
                self.shown |= rendering
                if style.has_effect or _is_legible(style, rendering):
                    self.text_shown |= rendering


def _is_legible(style: Style, rendering: int) -> bool:
    if style.size < _SMALLEST_FONT[rendering] or style.indented_away:
        return False
    if style.colour is None:
        return True
    red, green, blue, alpha = style.colour
    contrast = alpha * style.opacity
    if behind := style.background:
        contrast *= max(abs(red - behind[0]), abs(green - behind[1]), abs(blue - behind[2]))
    return contrast >= _FAINTEST_CONTRAST[rendering]


_look = lru_cache(maxsize=2048)(Look)
PAGE = _look((Style(),) * len(RENDERINGS))
GONE = _look((None,) * len(RENDERINGS))


def cascade(parent: Look, tag: str, declarations: Declarations) -> tuple[Look, str, bool]:
    """An element's look, its separator, and whether it runs backwards. Later declarations win."""
    # Without what can make no difference, far more elements share one result.
    idle = idle_properties(tag, declarations)
    bearing = sorted([each for each in declarations if each.name not in idle], key=_PRECEDENCE)
    return _cascade(parent, _DRAWN_LIKE.get(tag, "span"), tuple(bearing))


@lru_cache(maxsize=4096)
def _cascade(parent: Look, tag: str, ordered: Declarations) -> tuple[Look, str, bool]:
    sure = {each.name: each.value for each in ordered if not each.doubtful}
    in_doubt = any(each.doubtful for each in ordered)
    first = parent.styles[0]
    may_differ = in_doubt or tag == "table" or any(map(sure.get, _VARY_BY_RENDERING))
    if may_differ or len({*parent.styles}) > 1:
        styles = tuple(
            style and _inherit(style, tag, _winners(ordered, way) if in_doubt else sure, way)
            for way, style in zip(RENDERINGS, parent.styles, strict=True)
        )
    else:
        styles = (first and _inherit(first, tag, sure, USUAL),) * len(RENDERINGS)
    display = sure.get("display")
    if not isinstance(display, str) or display == "none":
        display = DEFAULT_DISPLAY.get(tag, "inline")
    backwards = sure.get("unicode-bidi") is True and sure.get("direction") is True
    return _look(styles), _SEPARATORS.get(display, ""), backwards


def _winners(declarations: Declarations, rendering: int) -> dict[str, Any]:
    """Doubtful declarations apply in MOST where they reveal, and in LEAST where they conceal."""
    won: dict[str, Any] = {}
    for each in declarations:
        name, value = each.name, each.value
        if not each.doubtful:
            won[name] = value
        elif rendering == USUAL or (value is UNREAD and rendering == LEAST):
            continue
        elif value in (UNKNOWN, UNREAD):
            won[name] = _EXTREMES.get(name, (True, False))[rendering == MOST]
        elif name in ("color", "background-color"):
            won[name] = None if rendering == MOST else value
        elif conceals(name, value) == (rendering == LEAST):
            won[name] = value
    return won


def conceals(name: str, value: Any) -> bool:
    if isinstance(value, Keyword):
        return value is UNKNOWN
    if name == "font-size":
        return bool(value[0] + value[1] * MEDIUM < _SMALLEST_FONT[LEAST])
    if name == "opacity":
        return bool(value < _FAINTEST_CONTRAST[LEAST])
    if name in _EXTREMES:
        return bool(value == _EXTREMES[name][0])
    return bool(value) != (name in _REVEAL_WHEN_TRUE)


def _inherit(parent: Style, tag: str, declared: dict[str, Any], rendering: int) -> Style | None:
    own = {name: value for name, value in declared.items() if value is not INHERIT}
    display = own.get("display") or DEFAULT_DISPLAY.get(tag, "inline")
    if display == "none" or own.get("mso-hide"):
        return None
    if tag == "table" and rendering == MOST:
        # Without a doctype, and in Outlook, a table does not inherit its font.
        parent = _legible(parent)
    pixels, ems = own.get("font-size", (0, 1))
    out_of_sight = parent.out_of_sight or is_collapsed(own, tag, display, rendering == LEAST)
    has_effect = False
    if rendering == MOST:
        # A box that is placed freely may leave what clips it or lies behind it.
        has_effect = parent.has_effect or "has-effect" in own or own.get("position") == "out"
    else:
        # Webmail strips positions, negative offsets and transforms, so they hide nothing in MOST.
        out_of_sight = out_of_sight or is_moved_away(own, display)
    colour = own.get("color", parent.colour)
    return Style(
        own.get("visibility", parent.visible),
        parent.opacity * own.get("opacity", 1),
        min(1000, pixels + ems * parent.size),
        None if own.get("text-shadow") and rendering == MOST else colour,
        _background(parent.background, own, rendering),
        parent.indented_away
        if display == "inline" or rendering == MOST
        else own.get("text-indent", parent.indented_away),
        out_of_sight and not has_effect,
        has_effect,
    )


def _legible(style: Style) -> Style:
    if style.size < _SMALLEST_FONT[MOST]:
        style = style._replace(size=MEDIUM)
    return style if _is_legible(style, MOST) else style._replace(colour=BLACK)


def _background(behind: Colour | None, own: dict[str, Any], rendering: int) -> Colour | None:
    # LEAST is also the client that loads no images.
    if own.get("background-image") and rendering != LEAST:
        return None
    if "background-color" not in own:
        return behind
    colour: Colour | None = own["background-color"]
    if colour is None or colour[3] == 1:
        return colour
    return behind and over(colour, behind)
