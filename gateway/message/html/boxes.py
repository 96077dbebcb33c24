"""Boxes that are collapsed or off the screen. A size is true if tiny, and an offset if far."""

from typing import Any

from gateway.message.html.declarations import OFFSETS, PADDINGS, SIZES, Declarations

OVERFLOWS = ("overflow-x", "overflow-y")
_MOVES = frozenset(OFFSETS) - {"text-indent"}
_EXTENTS = frozenset((*SIZES, *PADDINGS))
_IDLE = {
    (False, False): frozenset[str](),
    (True, False): _EXTENTS,
    (False, True): _MOVES,
    (True, True): _EXTENTS | _MOVES,
}


def idle_properties(tag: str, declarations: Declarations) -> frozenset[str]:
    """Sizes where nothing is clipped, and offsets where none is far."""
    given = {each.name for each in declarations if each.value}
    return _IDLE[tag != "img" and given.isdisjoint(OVERFLOWS), given.isdisjoint(_MOVES)]


def is_collapsed(own: dict[str, Any], tag: str, display: str, loosely: bool) -> bool:
    """With `loosely`, also if that depends on a layout that we do not know."""
    get = own.get
    # Tables grow to fit.
    if display == "table" or (tag in ("table", "tr") and "display" not in own):
        return False
    # Sizes do not apply to an inline box, unless it floats or its parent is a flex box or a grid.
    may_be_sizeless = display == "cell" or (display == "inline" and get("position") != "out")
    if may_be_sizeless and (not loosely or tag == "img"):
        return False
    flat = (get("height") or get("max-height")) and get("min-height", True) and display != "cell"
    narrow = (get("width") or get("max-width")) and get("min-width", True)
    if tag == "img":
        return bool(flat or narrow)
    # Content shows through the padding.
    flat = flat and get("padding-top", True) and get("padding-bottom", True)
    narrow = narrow and get("padding-left", True) and get("padding-right", True)
    return bool((flat or narrow) and (get("overflow-x") or get("overflow-y")))


def is_moved_away(own: dict[str, Any], display: str) -> bool:
    get = own.get
    position = get("position", "static")
    if get("clip-path") or (get("clip") and position == "out"):
        return True
    if position != "static" and (get("left") or get("top") or get("right")):
        return True
    if display == "inline":
        return bool(get("margin-left"))
    return display != "cell" and bool(get("margin-left") or get("margin-top") or get("transform"))
