"""What an element is to the recorder. Mail repeats its markup, so each is worked out once."""

from dataclasses import dataclass
from functools import lru_cache

from gateway.message.html.attributes import TAG_DECLARATIONS
from gateway.message.html.declarations import Declarations, parse_declarations
from gateway.message.html.look import EVERYWHERE, GONE, MOST, PAGE, Look, cascade
from gateway.message.html.nesting import TABLE_FRAME
from gateway.message.html.sheet import Matched

# The mask of source code, which is neither shown nor hidden text.
CODE = 8

CODE_TAGS = frozenset(("style", "script", "title"))
# Inside these, browsers may take what looks like code for markup, or not apply it.
FOREIGN_TAGS = frozenset(("svg", "math", "select", "noscript", "template"))
_NOTED_TAGS = CODE_TAGS | FOREIGN_TAGS | {"a", "area", "img", "image", "input", "form"}
_NOTED_TAGS |= {"meta", "base", "body"}


@dataclass(slots=True)
class Element:
    tag: str
    look: Look
    # The renderings that show its text.
    mask: int
    # What stands on either side of it.
    separator: str = ""
    runs_backwards: bool = False
    # Whether there is more to record than its text.
    is_noted: bool = False


ROOT = Element("", PAGE, EVERYWHERE)


def element(parent: Look, tag: str, style: str, matched: Matched, hints: Declarations) -> Element:
    if tag in CODE_TAGS:
        return Element(tag, GONE, CODE, is_noted=True)
    own = TAG_DECLARATIONS.get(tag, ()) + hints + matched.declarations + parse_declarations(style)
    look, separator, backwards = cascade(parent, tag, own)
    # Browsers move text that is in no cell out in front of the table.
    mask = look.text_shown | (parent.text_shown & MOST if tag in TABLE_FRAME else 0)
    return Element(tag, look, mask, separator, backwards, backwards or tag in _NOTED_TAGS)


cached_element = lru_cache(maxsize=4096)(element)
