"""The CSS values that bear on whether text is seen. Each parser gives None for an invalid value."""

import re
from enum import Enum
from functools import lru_cache

Colour = tuple[float, float, float, float]
# A number of pixels, plus a multiple of the parent's font size.
Size = tuple[float, float]


class Keyword(Enum):
    INHERIT = "inherit"
    # Valid, perhaps, but not something we can work out, such as var() or calc().
    UNKNOWN = "unknown"
    # Most likely invalid, and then ignored. But CSS has more values than we know, so it may reveal.
    UNREAD = "unread"


INHERIT, UNKNOWN, UNREAD = Keyword
BLACK: Colour = (0, 0, 0, 1)
WHITE: Colour = (1, 1, 1, 1)
TRANSPARENT: Colour = (0, 0, 0, 0)
MEDIUM = 16.0

_DIMENSION = re.compile(r"([+-]?(?:\d{1,12}(?:\.\d++)?|\.\d++)(?:e[+-]?\d{1,2})?)([a-z%]*+)")
_PIXELS = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "q": 0.945}
_PIXELS |= {"rem": MEDIUM, "vw": 10, "vh": 8, "vmin": 8, "vmax": 10}
_EMS = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_NAMED_SIZES: dict[str, Size] = {
    "xx-small": (9, 0), "x-small": (10, 0), "small": (13, 0), "medium": (16, 0), "large": (18, 0),
    "x-large": (24, 0), "xx-large": (32, 0), "xxx-large": (48, 0), "initial": (16, 0),
    "smaller": (0, 0.83), "larger": (0, 1.2),
}  # fmt: skip
_FONT = re.compile(
    r"(?:(?:normal|italic|oblique|small-caps|bold|bolder|lighter|[1-9]\d{0,2}|[a-z-]*condensed"
    r"|[a-z-]*expanded) ){0,4}([^ /]++)(?: ?/ ?(?:normal|[\d.]++(?:px|pt|r?em|%)?))? "
    r"(?:-?[^\W\d][\w -]*+|\"[^\"]*+\"|'[^']*+')"
    r"(?: ?, ?(?:-?[^\W\d][\w -]*+|\"[^\"]*+\"|'[^']*+'))*+$"
)
_SYSTEM_FONTS = ("caption", "icon", "menu", "message-box", "small-caption", "status-bar", "initial")
_SYSTEM_COLOURS = {"windowtext": BLACK, "canvastext": BLACK, "window": WHITE, "canvas": WHITE}
_HEX = re.compile(r"#([0-9a-f]{6})")


def font_size(value: str) -> Size | None:
    if value in _NAMED_SIZES:
        return _NAMED_SIZES[value]
    size = _size(value)
    return size if size and min(size) >= 0 else None


def font_shorthand_size(value: str) -> Size | None:
    if value in _SYSTEM_FONTS:
        return (MEDIUM, 0)
    font = _FONT.match(value)
    return font_size(font[1]) if font else None


def _size(value: str) -> Size | None:
    dimension = _DIMENSION.fullmatch(value)
    if not dimension:
        return None
    amount, unit = float(dimension[1]), dimension[2]
    if unit in _EMS:
        return (0, amount * _EMS[unit])
    if unit in _PIXELS:
        return (amount * _PIXELS[unit], 0)
    return None if amount or unit else (0, 0)


def length(value: str) -> float | None:
    """In pixels, taking a percentage to be of a typical window."""
    if value in ("auto", "none", "normal", "initial", "fit-content", "max-content", "min-content"):
        return float("inf")
    size = _size(value)
    return size and size[0] + size[1] * (1000 if value.endswith("%") else MEDIUM)


def height(value: str) -> float | None:
    """A percentage of a parent that has no height of its own means "auto"."""
    return length("auto" if value.endswith("%") else value)


def fraction(value: str) -> float | None:
    dimension = _DIMENSION.fullmatch(value)
    if not dimension or dimension[2] not in ("", "%"):
        return None
    return min(1.0, max(0.0, float(dimension[1]) / (100 if dimension[2] else 1)))


def colour(value: str) -> Colour | None:
    if digits := _HEX.fullmatch(value):
        red, green, blue = bytes.fromhex(digits[1])
        return (red / 255, green / 255, blue / 255, 1)
    if value in _SYSTEM_COLOURS:
        return _SYSTEM_COLOURS[value]
    return _css_colour(value) if len(value) < 80 and value.count("(") < 2 else None


@lru_cache(maxsize=2048)
def _css_colour(value: str) -> Colour | None:
    from tinycss2.color4 import parse_color

    try:
        parsed = parse_color(value)
        if parsed is None or isinstance(parsed, str):
            return None
        red, green, blue, alpha = (min(1.0, max(0.0, part or 0)) for part in parsed.to("srgb"))
    except (NotImplementedError, ValueError, ArithmeticError):
        return None
    return (red, green, blue, alpha)


def attribute_colour(value: str) -> Colour | None:
    """A colour in an HTML attribute, where any text is some colour (HTML, section 2.3.6)."""
    value = value.strip().lower()
    if not value or value == "transparent":
        return None
    if re.fullmatch(r"[a-z]+|#[0-9a-f]{3}|#[0-9a-f]{6}", value) and (named := _css_colour(value)):
        return named
    digits = re.sub(r"[^0-9a-f]", "0", value.removeprefix("#"))
    width = max(1, -(-len(digits) // 3))
    digits = digits.ljust(3 * width, "0")
    parts = [digits[start : start + width][-8:] for start in range(0, 3 * width, width)]
    while len(parts[0]) > 2 and all(part[0] == "0" for part in parts):
        parts = [part[1:] for part in parts]
    red, green, blue = (int(part[:2], 16) / 255 for part in parts)
    return (red, green, blue, 1)


def over(top: Colour, bottom: Colour) -> Colour:
    alpha = top[3]
    if alpha == 1:
        return top
    red, green, blue = [top[i] * alpha + bottom[i] * (1 - alpha) for i in range(3)]
    return (red, green, blue, 1)
