"""Declaration blocks, cut down to what bears on whether text is seen."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import Any

from gateway.message.html import effects, values
from gateway.message.html.values import INHERIT, UNKNOWN, UNREAD, Keyword
from gateway.message.memo import Memo


@dataclass(frozen=True, slots=True, eq=False)
class Declaration:
    """Made by `declare`, which shares equal ones. Caches can then compare them by identity."""

    name: str
    value: Any
    important: bool = False
    # Whether only some clients apply it.
    doubtful: bool = False


declare = lru_cache(maxsize=4096)(Declaration)
Declarations = tuple[Declaration, ...]

STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
COMMENT = r"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_OPAQUE = re.compile(rf"\\.|{STRING}|{COMMENT}|\([^()]*+\)?|\{{[^{{}}]*+\}}?|\[[^\[\]]*+\]?", re.S)
_NEEDS_CLEANING = re.compile(r"""[\\"'(\[{]|/\*""")
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|(.))", re.S)
_IMPORTANT = re.compile(r" ?! ?important$")
_COMPUTED = re.compile(r"\b(?:var|calc|min|max|clamp|env|attr|color-mix|(?:ok)?l(?:ab|ch)|color)\(")
_WORD = re.compile(r"(?:[^ (]++|\([^)]*+\)?)++")
_SPACE = re.compile(r"[ \t\r\n\f]+")

OFFSETS = ("left", "top", "right", "margin-left", "margin-top", "text-indent")
SIZES = ("width", "max-width", "min-width", "height", "max-height", "min-height")
PADDINGS = ("padding-top", "padding-right", "padding-bottom", "padding-left")

_INLINE = ("inline", "contents", "ruby", "initial", "unset")
_INLINE_BOXES = ("inline-block", "inline-flex", "inline-grid", "inline-table")
_BLOCKS = ("block", "flex", "grid", "flow-root", "list-item", "table-caption", "-webkit-box")
_TABLES = ("table", "table-row", "table-row-group", "table-header-group", "table-footer-group")
_DISPLAY = {"none": "none", "table-cell": "cell"} | dict.fromkeys(_INLINE, "inline")
_DISPLAY |= dict.fromkeys(_INLINE_BOXES, "inline-box") | dict.fromkeys(_BLOCKS, "block")
_DISPLAY |= dict.fromkeys(_TABLES, "table")
_VISIBLE = {"visible": True, "initial": True, "hidden": False, "collapse": False}
_CLIPS = {"hidden": True, "clip": True, "auto": True, "scroll": True, "visible": False}
_POSITIONS = {"static": "static", "relative": "relative", "absolute": "out", "fixed": "out"}


def _clips_all(value: str) -> bool:
    if value.startswith("rect("):
        edges = [values.length(edge) for edge in value[5:].rstrip(")").replace(",", " ").split()]
        top, right, bottom, left = edges if len(edges) == 4 else [None] * 4
        if top is None or right is None or bottom is None or left is None:
            return False
        return bottom - top <= 1 or right - left <= 1
    return bool(re.match(r"inset\( ?(?:[5-9]\d|100)% ?\)|circle\( ?0(?:px|%)?[ )]", value))


def _transforms_away(value: str) -> bool:
    away = r"scale[xy]?\(0(?:\.0\d*+)?(?:, ?0)?\)|translate[xy]?\(-\d{4,}+(?:px|%)\)"
    return bool(re.fullmatch(away, value))


_PARSERS: dict[str, Callable[[str], Any]] = {
    "display": _DISPLAY.get,
    "visibility": _VISIBLE.get,
    "opacity": values.fraction,
    "font-size": values.font_size,
    "font": values.font_shorthand_size,
    "color": values.colour,
    "background-color": values.colour,
    "background-image": lambda value: "(" in value,
    "text-shadow": lambda value: value != "none",
    "position": _POSITIONS.get,
    "clip": _clips_all,
    "clip-path": _clips_all,
    "transform": _transforms_away,
    "unicode-bidi": lambda value: value.endswith("override"),
    "direction": lambda value: value == "rtl",
    "mso-hide": lambda value: value == "all",
    **dict.fromkeys(("overflow-x", "overflow-y"), _CLIPS.get),
    **{name: values.height if "height" in name else values.length for name in SIZES},
    **dict.fromkeys((*OFFSETS, *PADDINGS), values.length),
}
# Properties that some clients apply, by the one that has much the same effect.
_ALIASES = {"-webkit-text-fill-color": "color", "block-size": "height", "inline-size": "width"}
_ALIASES |= {"max-block-size": "max-height", "max-inline-size": "max-width"}
_ALIASES |= dict.fromkeys(("-webkit-text-stroke", "-webkit-text-stroke-width"), "text-shadow")
_ALIASES |= dict.fromkeys(("background-clip", "-webkit-background-clip"), "text-shadow")
_ANIMATIONS = ("animation", "animation-name", "-webkit-animation")
_FADES_IN = (Declaration("opacity", 1.0, True, True), Declaration("visibility", True, True, True))
_SHORTHANDS = ("background", "margin", "padding", "overflow", "all")
_RELEVANT = frozenset((*_PARSERS, *_ALIASES, *_ANIMATIONS, *_SHORTHANDS, *effects.PROPERTIES))
_RELEVANT |= {"line-height"}
_RESET_BY_ALL = ("display", "color", "font-size", "visibility", "opacity")
_MAY_REVEAL = (Declaration("has-effect", True, doubtful=True),)
_MAY_HIDE = (Declaration("display", "none", important=True, doubtful=True),)
_MAY_BE_FLAT = (Declaration("max-height", True, doubtful=True),)
_FLAT_LINE = re.compile(r"(?:0|0?\.0\d*+)[a-z%]*+|[12]p[xt]")
_FIRST_STOP = re.compile(r"gradient\(.{0,40}?(#\w++|rgba?\([^()]*+\)|\b(?:black|white)\b)")


def unescape(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = int(escape[1], 16) if escape[1] else ord(escape[2])
        return chr(code) if 0 < code < 0xD800 or 0xE000 <= code < 0x110000 else "\ufffd"

    return _ESCAPE.sub(character, text) if "\\" in text else text


@lru_cache(maxsize=2048)
def doubted(declarations: Declarations) -> Declarations:
    return tuple(declare(each.name, each.value, each.important, True) for each in declarations)


def _parse(block: str) -> Declarations:
    block = block.lower()
    if _NEEDS_CLEANING.search(block):
        block = _OPAQUE.sub(_without_semicolons, block)
    # Of equals the last wins, so earlier ones can go. That bounds the length of the result.
    last: dict[tuple[object, ...], Declaration] = {}
    for text in block.split(";"):
        for each in _declarations[text]:
            kind = (each.name, each.important, each.doubtful, each.value is UNREAD)
            last.pop(kind, None)
            last[kind] = each
    return tuple(last.values())


def _without_semicolons(opaque: re.Match[str]) -> str:
    return " " if opaque[0].startswith("/*") else opaque[0].replace(";", "_")


def _declaration(text: str) -> Declarations:
    name, _, value = text.partition(":")
    name = unescape(name.strip(" \t\r\n\f"))
    if name not in _RELEVANT:
        return ()
    if name in _ANIMATIONS:
        return _FADES_IN + _MAY_HIDE * ("forwards" in value)
    if "  " in value or not value.isprintable():
        value = _SPACE.sub(" ", value)
    value = unescape(value.strip(" "))
    important = False
    if "!" in value and (mark := _IMPORTANT.search(value)):
        value, important = value[: mark.start()], True
    if name == "line-height":
        return _MAY_BE_FLAT if _FLAT_LINE.fullmatch(value) else ()
    found: Declarations = ()
    for longhand, part in _longhands(name, value):
        make = _longhand_cached if len(part) <= 200 else _longhand
        found += (make(_ALIASES.get(longhand, longhand), part, important, name in _ALIASES),)
    if name.startswith("background") and (stop := _FIRST_STOP.search(value)):
        found += (_longhand("background-color", stop[1], important=False, doubtful=True),)
    if name not in effects.PROPERTIES or (name == "transform" and _transforms_away(value)):
        return found
    reveals, hides = effects.may_reveal(name, value), effects.may_hide(name, value)
    return found + _MAY_REVEAL * reveals + _MAY_HIDE * hides


def _longhands(name: str, value: str) -> list[tuple[str, str]]:
    if name not in _SHORTHANDS:
        return [(name, value)] if name in _PARSERS or name in _ALIASES else []
    words = _WORD.findall(value)[:12]
    if not words:
        return []
    if name == "all":
        return [(each, value) for each in _RESET_BY_ALL]
    if name == "overflow":
        return [("overflow-x", words[0]), ("overflow-y", words[-1])]
    if name == "background":
        colours = [word for word in words if values.colour(word) or _COMPUTED.match(word)]
        image = "(" if "url(" in value or "gradient(" in value else "none"
        found = [("background-color", (*colours, "transparent")[0]), ("background-image", image)]
        if image == "(" or colours == [value] or value in ("none", "0 0", "initial", "unset"):
            return found
        # We do not check the other words, any of which could void it.
        return [*(found if colours else ()), ("background-color", "")]
    if len(words) > 4:
        return []
    top, right, bottom, left = (words * 4)[:4] if len(words) != 3 else (*words, words[1])
    if name == "margin":
        return [("margin-top", top), ("margin-left", left)]
    return list(zip(PADDINGS, (top, right, bottom, left), strict=True))


def _longhand(name: str, text: str, important: bool, doubtful: bool) -> Declaration:
    value = _PARSERS[name](text)
    if text in ("inherit", "unset", "revert", "currentcolor") and value is None:
        value = INHERIT
    elif name == "color" and text == "initial":
        value = values.BLACK
    elif value is None and _COMPUTED.search(text):
        value, doubtful = UNKNOWN, True
    elif value is None and (quirk := _in_quirks_mode(name, text)) is not None:
        value, doubtful = quirk, True
    elif value is None:
        value, doubtful = UNREAD, True
    # Only whether a length is far or tiny matters, and fewer distinct values cache better.
    if name == "font":
        name = "font-size"
    elif isinstance(value, Keyword):
        pass
    elif name in OFFSETS:
        # Whether a middling offset leaves the screen depends on where the box was.
        doubtful = doubtful or -500 < value <= -100 or 800 <= value < 2000
        value = value <= -100 or 800 <= value < inf
    elif name.startswith(("padding", "min-")):
        value = 0 <= value <= 2
    elif name in SIZES:
        value, doubtful = 0 <= value <= 5, doubtful or 2 < value <= 5
    return declare(name, value, important, doubtful or name == "mso-hide")


def _in_quirks_mode(name: str, text: str) -> Any:
    """Without a doctype, browsers take lengths with no unit and colours with no "#"."""
    if name.endswith("color"):
        return values.colour("#" + text)
    return _PARSERS[name](text + "px") if text[-1:].isdigit() else None


_longhand_cached = lru_cache(maxsize=4096)(_longhand)
_declarations = Memo(_declaration, most=8192, longest=200)
parse_declarations = Memo(_parse, most=4096, longest=1000).__getitem__
