"""Properties whose effect on the page we do not work out. They only put text in doubt."""

import re

_SHRINKS = r"(?<![\d.])(?:0?\.[0-2]|0(?![\d.])|[12]?\d%)"
_MOVES_FAR = r"(?<![\d.])\d{3}"
_TRANSFORMS_AWAY = rf"scale.*{_SHRINKS}|translate.*{_MOVES_FAR}|matrix|rotate(?:[xy]|3d)"
_HIDING_VALUES = {
    "content-visibility": "hidden",
    "contain": "^(?:strict|size)",
    "display": "table-column",
    "filter": rf"opacity[(=] ?{_SHRINKS}|blur\( ?\d\d",
    "letter-spacing": r"^-(?:(?:[1-9]|0?\.[4-9])[\d.]*r?em|[5-9]|\d\d)",
    "clip-path": r"polygon|path|ellipse|[5-9]\d%|100%",
    **dict.fromkeys(("transform", "-webkit-transform"), _TRANSFORMS_AWAY),
    **dict.fromkeys(("background", "background-color"), "currentcolor"),
    **dict.fromkeys(("mask", "mask-image", "-webkit-mask", "-webkit-mask-image"), r"\("),
    **dict.fromkeys(("zoom", "scale"), _SHRINKS),
    **dict.fromkeys(("translate", "inset", "bottom", "margin-inline-start"), _MOVES_FAR),
}
# These can enlarge, recolour or move what is otherwise too small, too faint or out of sight.
_REVEALING = """filter backdrop-filter mix-blend-mode transform zoom scale
    font-size-adjust flex flex-grow flex-basis block-size inline-size min-block-size
    min-inline-size float"""
_REVEALING_VALUES = dict.fromkeys(_REVEALING.split(), "^(?!none$|normal$)")
_REVEALING_VALUES |= {"box-shadow": "inset", "display": "contents", "zoom": "^(?!1$|normal$)"}
_LONGEST = 200

PROPERTIES = frozenset((*_HIDING_VALUES, *_REVEALING_VALUES))


def may_hide(name: str, value: str) -> bool:
    return name in _HIDING_VALUES and bool(re.search(_HIDING_VALUES[name], value[:_LONGEST]))


def may_reveal(name: str, value: str) -> bool:
    return name in _REVEALING_VALUES and bool(re.search(_REVEALING_VALUES[name], value))
