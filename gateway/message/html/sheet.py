"""Style sheets, matched against elements as they stream past.

A selector is a chain of steps. An element's context is the set of steps that its ancestors have
matched, so matching needs no tree.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from gateway.message.html.declarations import (
    COMMENT,
    STRING,
    Declaration,
    Declarations,
    doubted,
    parse_declarations,
    unescape,
)
from gateway.message.html.look import conceals
from gateway.message.html.selectors import Selector, Step, parse_selectors
from gateway.message.limits import Heavy, Limits

_COMMENTS = re.compile(rf"(\\.|{STRING})|{COMMENT}|<!--|-->", re.S)
_UP_TO_BRACE = re.compile(rf"((?:[^{{}}\"'\\]++|\\.?|{STRING})*+)([{{}}]|\Z)", re.S)
_GENERATED = re.compile(r"""content\s*+:\s*+(["'])((?:(?!\1)[^\\\n]|\\.)*+)""", re.I)
_CLASS = re.compile(r"[^ \t\r\n\f]++")
_WIDTH_QUERY = re.compile(r"(?:(?:only )?(?:screen|all) and )?\(min-width ?: ?(\d{1,3})(?:px)?\)")
# Stands for the media of a sheet that not every client applies.
SOME_CLIENTS = "some clients"
_PHONE_WIDTH = 320
_LIGHT_WORK = 10_000


Context = frozenset[Step]


@dataclass(frozen=True, slots=True, eq=False)
class Matched:
    """The declarations that rules give an element, in cascade order. Shared, so quick to hash."""

    declarations: Declarations


_shared = lru_cache(maxsize=4096)(Matched)
NO_RULES = _shared(())


class Sheet:
    def __init__(self, limits: Limits, light: bool = False) -> None:
        self._limits = limits
        self._light = light
        self._steps: dict[str, dict[Step, None]] = {}
        self._rules: dict[Step, list[tuple[tuple[int, ...], Declarations]]] = {}
        self._matched: dict[tuple[object, ...], tuple[Context, Matched]] = {}
        self._attributes: set[str] = set()
        self._work = 0
        # Text that ::before and ::after rules put on the page.
        self.generated: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._rules)

    def add(self, css: str, media: str = "") -> None:
        for selectors, block, doubtful in _rules(css, bool(media) and _is_conditional(media)):
            self._spend(len(selectors) // 16)
            if "content" in block and (":before" in selectors or ":after" in selectors):
                self.generated += (unescape(found[2]) for found in _GENERATED.finditer(block))
            if declarations := parse_declarations(block):
                for selector in parse_selectors(selectors):
                    self._add_rule(selector, declarations, doubtful or selector.doubtful)

    def _spend(self, work: int) -> None:
        self._work += work
        self._limits.check("style_matches", self._work)
        if self._light and self._work > _LIGHT_WORK:
            raise Heavy

    def _add_rule(self, selector: Selector, declarations: Declarations, doubtful: bool) -> None:
        self._spend(len(selector.steps))
        if doubtful:
            declarations = doubted(declarations)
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
    ) -> tuple[Context, Matched]:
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
        keys = {"*", tag, "#" + identifier, *("." + name for name in _CLASS.findall(classes))}
        for name, value in tested:
            keys.update((f"[{name}", f"[{name}={value}"))
        found = self._matched[key] = self._match(context, keys)
        return found

    def _match(self, context: Context, keys: set[str]) -> tuple[Context, Matched]:
        candidates = [step for key in keys for step in self._steps.get(key, ())]
        inner = [step for step in context if not step.child_only]
        rules = []
        for step in candidates:
            if step.keys <= keys and (step.after is None or step.after in context):
                if step.child_only is None:
                    rules += self._rules[step]
                else:
                    inner.append(step)
        self._spend(len(candidates) + len(context) + sum(len(block) for _, block in rules))
        rules.sort(key=lambda rule: rule[0])
        # Of declarations that compete in the same renderings, only the last can win.
        latest: dict[tuple[object, ...], Declaration] = {}
        for _, block in rules:
            for each in block:
                rival = (each.name, each.important, each.doubtful)
                contest = (*rival, each.doubtful and conceals(each.name, each.value))
                latest.pop(contest, None)
                latest[contest] = each
        return frozenset(inner), _shared(tuple(latest.values()))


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
        selectors, in_doubt = open_blocks[-1] if open_blocks else ("", False)
        in_doubt = in_doubt or doubtful
        # An open bracket takes in the braces after it, and so the rules.
        if "(" in text or "[" in text:
            doubtful |= text.count("(") > text.count(")") or text.count("[") > text.count("]")
        if brace == "{":
            before, semicolon, prelude = text.rpartition(";")
            if selectors and before:
                yield selectors, before, in_doubt
            prelude = prelude.strip()
            if prelude[:6].lower() == "@media":
                open_blocks.append((selectors[:500], in_doubt or _is_conditional(prelude[6:])))
            elif prelude.startswith("@"):
                open_blocks.append(("", True))
            else:
                # A stray ";" voids the rule that follows, unless it ends an at-rule.
                stray = bool(semicolon) and not before.lstrip().startswith("@")
                open_blocks.append((prelude.replace("&", ""), in_doubt or stray or bool(selectors)))
        elif open_blocks:
            open_blocks.pop()
            if selectors:
                yield selectors, text, in_doubt
        elif brace:
            # So does a stray "}".
            doubtful = True
