"""CSS selectors, as chains of steps. One that we can only match loosely is doubtful."""

import re
from dataclasses import dataclass

from gateway.message.html.declarations import unescape
from gateway.message.memo import Memo

_NAME = r"(?:[\w-]|[^\x00-\x7f]|\\[0-9a-fA-F]{1,6} ?|\\.)++"
_SELECTOR_PIECE = re.compile(
    rf"(?P<name>[.#]?{_NAME}|\*)| ?(?P<combinator>[>+~]) ?|(?P<space> )"
    rf"|\[ ?(?P<attribute>[\w-]++) ?(?:(?P<operator>[~|^$*]?=)"
    r"""(?P<value>(?:"[^"]*+"|'[^']*+'|[^\[\]"']++)*+))?\]"""
    rf"|(?P<pseudo>::?[\w-]++)(?:\((?:[^()]++|\([^()]*+\))*+\))?|(?P<invalid>.)"
)
_SELECTOR = re.compile(r"(?:[^,(\[]++|\([^)]*+\)?|\[[^\]]*+\]?)++")
_PSEUDO_KEYS = {":root": "html", ":link": "[href", ":any-link": "[href"}


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    keys: frozenset[str]
    after: "Step | None"
    # Whether the next step must be this element's child. None for the last step.
    child_only: bool | None


@dataclass(frozen=True, slots=True)
class Selector:
    steps: tuple[Step, ...]
    specificity: tuple[int, int, int]
    doubtful: bool
    # The attributes that it tests, besides class and id.
    attributes: frozenset[str]


def parse_selectors(text: str) -> tuple[list[Selector], bool]:
    """Those of a list, and whether it is doubtful. One that a client does not know voids it all."""
    selectors, doubtful = [], text.endswith(",")
    for each in _SELECTOR.findall(text):
        selector = _selectors[each.strip()]
        doubtful = doubtful or selector is None or selector.doubtful
        if selector:
            selectors.append(selector)
    return selectors, doubtful


def _selector(text: str) -> Selector | None:
    steps: list[Step] = []
    keys: list[str] = []
    counted: list[str] = []
    doubtful = False
    for piece in _SELECTOR_PIECE.finditer(" ".join(text.split())):
        pseudo = (piece["pseudo"] or "").lower()
        if pseudo.startswith(("::", ":before", ":after")) and not pseudo.startswith("::first-l"):
            return None
        if piece["invalid"] or (piece["name"] == "*" and keys):
            doubtful = True
        elif piece["combinator"] in ("+", "~"):
            # Siblings are not tracked. They share this element's ancestors.
            keys, doubtful = [], True
        elif piece["combinator"] or piece["space"]:
            steps.append(Step(frozenset(keys), steps[-1] if steps else None, not piece["space"]))
            doubtful, keys = doubtful or not keys, []
        else:
            key, exact = _key(piece)
            keys.append(key)
            counted.append(key if exact or key != "*" else ".")
            doubtful = doubtful or not exact
    if not keys:
        return None
    steps.append(Step(frozenset(keys), steps[-1] if steps else None, None))
    ids = sum(key[0] == "#" for key in counted)
    classes = sum(key[0] in ".[" for key in counted)
    tags = len(counted) - ids - classes - counted.count("*")
    tested = frozenset(key[1:].partition("=")[0] for key in counted if key[0] == "[")
    return Selector(tuple(steps), (ids, classes, tags), doubtful, tested)


_selectors = Memo(_selector, most=2048, longest=100)


def _key(piece: re.Match[str]) -> tuple[str, bool]:
    """What an element must have to match this piece, and whether that is all it needs."""
    if name := piece["name"]:
        valid = not name.lstrip(".#-")[:1].isdigit()
        return (unescape(name) if name[0] in ".#" else unescape(name).lower()), valid
    if pseudo := piece["pseudo"]:
        return _PSEUDO_KEYS.get(pseudo.lower(), "*"), pseudo.lower() in _PSEUDO_KEYS
    key = "[" + piece["attribute"].lower()
    if piece["operator"] != "=":
        return key, not piece["operator"]
    value = piece["value"].strip()
    if value.endswith((" i", " I")):
        return key, False
    return key + "=" + unescape(value.strip("\"'")), True
