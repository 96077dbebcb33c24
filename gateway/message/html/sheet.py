"""Style sheets, matched against elements as they stream past.

A selector is a chain of steps. An element's context is the set of steps that its ancestors have
matched, so matching needs no tree. A rule that we can only match loosely is doubtful.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from gateway.message.html.declarations import (
    COMMENT,
    STRING,
    Declarations,
    parse_declarations,
    unescape,
)
from gateway.message.limits import Limits

_COMMENTS = re.compile(rf"(\\.|{STRING})|{COMMENT}|<!--|-->", re.S)
_UP_TO_BRACE = re.compile(rf"((?:[^{{}}\"'\\]++|\\.?|{STRING})*+)([{{}}]|\Z)", re.S)
_NAME = r"(?:[\w-]|[^\x00-\x7f]|\\[0-9a-fA-F]{1,6} ?|\\.)++"
_SELECTOR_PIECE = re.compile(
    rf"(?P<name>[.#]?{_NAME}|\*)| ?(?P<combinator>[>+~]) ?|(?P<space> )"
    rf"|\[ ?(?P<attribute>[\w-]++) ?(?:(?P<operator>[~|^$*]?=)(?P<value>[^\]]*+))?\]"
    rf"|(?P<pseudo>::?[\w-]++)(?:\((?:[^()]++|\([^()]*+\))*+\))?|(?P<invalid>.)"
)
_SELECTOR = re.compile(r"(?:[^,(\[]++|\([^)]*+\)?|\[[^\]]*+\]?)++")
_PSEUDO_KEYS = {":root": "html", ":link": "[href", ":any-link": "[href"}
_GENERATED = re.compile(r"""content\s*+:\s*+(["'])((?:(?!\1)[^\\\n]|\\.)*+)""", re.I)
_WIDTH_QUERY = re.compile(r"(?:(?:only )?(?:screen|all) and )?\(min-width ?: ?(\d{1,3})(?:px)?\)")
_PHONE_WIDTH = 320


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    keys: frozenset[str]
    after: "Step | None"
    # Whether the next step must be this element's child. None for the last step.
    child_only: bool | None


Context = frozenset[Step]


@dataclass(frozen=True, slots=True)
class Selector:
    steps: tuple[Step, ...]
    specificity: tuple[int, int, int]
    doubtful: bool


class Sheet:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._steps: dict[str, dict[Step, None]] = {}
        self._rules: dict[Step, list[tuple[tuple[int, ...], Declarations]]] = {}
        self._matched: dict[tuple[object, ...], tuple[Context, Declarations]] = {}
        self._attributes: set[str] = set()
        self._work = 0
        # Text that ::before and ::after rules put on the page.
        self.generated: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._rules)

    def add(self, css: str, media: str = "") -> None:
        for selectors, block, doubtful in _rules(css, _is_conditional(media)):
            if "content" in block and (":before" in selectors or ":after" in selectors):
                self.generated += (unescape(found[2]) for found in _GENERATED.finditer(block))
            if declarations := parse_declarations(block):
                parse = _selectors_cached if len(selectors) < 500 else _selectors
                for selector in parse(selectors):
                    self._add_rule(selector, declarations, doubtful or selector.doubtful)

    def _add_rule(self, selector: Selector, declarations: Declarations, doubtful: bool) -> None:
        self._work += len(selector.steps)
        self._limits.check("style_matches", self._work)
        if doubtful:
            declarations = _doubted(declarations)
        for step in selector.steps:
            # Any one key finds the step. Classes and ids sort first, and are the rarest.
            self._steps.setdefault(min(step.keys, default="*"), {})[step] = None
            for key in step.keys:
                if key[0] == "[":
                    self._attributes.add(key[1:].partition("=")[0])
        rank = (*selector.specificity, self._work)
        self._rules.setdefault(selector.steps[-1], []).append((rank, declarations))

    def match(
        self, context: Context, tag: str, attributes: Mapping[str, str]
    ) -> tuple[Context, Declarations]:
        """The context for this element's children, and its declarations in cascade order."""
        key: tuple[object, ...] = (context, tag)
        tested: list[tuple[str, str]] = []
        classes = identifier = ""
        if attributes:
            classes, identifier = attributes.get("class", ""), attributes.get("id", "")
            if self._attributes and not self._attributes.isdisjoint(attributes):
                tested = [item for item in attributes.items() if item[0] in self._attributes]
            key = (context, tag, classes, identifier, *tested)
        if found := self._matched.get(key):
            return found
        keys = {"*", tag, "#" + identifier, *("." + name for name in classes.split())}
        for name, value in tested:
            keys.update((f"[{name}", f"[{name}={value}"))
        found = self._matched[key] = self._match(context, keys)
        return found

    def _match(self, context: Context, keys: set[str]) -> tuple[Context, Declarations]:
        candidates = [step for key in keys for step in self._steps.get(key, ())]
        inner = [step for step in context if not step.child_only]
        rules = []
        for step in candidates:
            if step.keys <= keys and (step.after is None or step.after in context):
                if step.child_only is None:
                    rules += self._rules[step]
                else:
                    inner.append(step)
        self._work += len(candidates) + len(context) + len(rules)
        self._limits.check("style_matches", self._work)
        rules.sort(key=lambda rule: rule[0])
        # Keeping the last of each declaration bounds what every element has to hash.
        latest = dict.fromkeys(each for _, block in reversed(rules) for each in reversed(block))
        self._work += len(latest)
        return frozenset(inner), tuple(latest)[:200][::-1]


@lru_cache(maxsize=2048)
def _doubted(declarations: Declarations) -> Declarations:
    return tuple(each._replace(doubtful=True) for each in declarations)


def _is_conditional(media: str) -> bool:
    for query in media.lower().split(","):
        query = " ".join(query.split())
        width = _WIDTH_QUERY.fullmatch(query)
        if query in ("", "all", "screen", "only screen") or (
            width and int(width[1]) <= _PHONE_WIDTH
        ):
            return False
    return True


def _rules(css: str, doubtful: bool) -> Iterator[tuple[str, str, bool]]:
    """Each rule's selectors and block, and whether it is inside anything conditional."""
    if "/*" in css or "<!--" in css or "-->" in css:
        css = _COMMENTS.sub(lambda found: found[1] or "", css)
    open_blocks: list[tuple[str, bool]] = []
    for text, brace in _UP_TO_BRACE.findall(css):
        selectors, in_doubt = open_blocks[-1] if open_blocks else ("", doubtful)
        if brace == "{":
            before, _, prelude = text.rpartition(";")
            if selectors and before:
                yield selectors, before, in_doubt
            prelude = prelude.strip()
            if prelude[:6].lower() == "@media":
                open_blocks.append((selectors[:500], in_doubt or _is_conditional(prelude[6:])))
            elif prelude.startswith("@"):
                open_blocks.append(("", True))
            else:
                # A stray ";" voids the rule that follows, unless it ends an at-rule.
                stray = bool(before) and not before.lstrip().startswith("@")
                open_blocks.append((prelude.replace("&", ""), in_doubt or stray or bool(selectors)))
        elif open_blocks:
            open_blocks.pop()
            if selectors:
                yield selectors, text, in_doubt
        elif brace:
            # So does a stray "}".
            doubtful = True


def _selectors(text: str) -> tuple[Selector, ...]:
    parsed = [_selector(each.strip()) for each in _SELECTOR.findall(" ".join(text.split()))]
    # One selector that a client does not know voids the whole list.
    doubtful = any(each is None or each.doubtful for each in parsed) or text.endswith(",")
    return tuple(Selector(each.steps, each.specificity, doubtful) for each in parsed if each)


_selectors_cached = lru_cache(maxsize=4096)(_selectors)


def _selector(text: str) -> Selector | None:
    steps: list[Step] = []
    keys: list[str] = []
    counted: list[str] = []
    doubtful = False
    for piece in _SELECTOR_PIECE.finditer(text):
        pseudo = (piece["pseudo"] or "").lower()
        if piece["invalid"] or pseudo.startswith(("::", ":before", ":after", ":first-l")):
            return None
        if piece["combinator"] in ("+", "~"):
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
    return Selector(tuple(steps), (ids, classes, tags), doubtful)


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
