"""Style sheets, matched against elements as they stream past.

A selector is a chain of steps. An element's context is the set of steps that its ancestors have
matched, so matching needs no tree.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any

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
_MOST_CACHED = 100

# Each sheet's source and media.
StyleSheets = list[tuple[str, str]]
Context = frozenset[Step]


@dataclass(frozen=True, slots=True, eq=False)
class Matched:
    """The declarations that rules give an element, in cascade order. Shared, so quick to hash."""

    declarations: Declarations


_shared = lru_cache(maxsize=4096)(Matched)
NO_RULES = _shared(())


class Sheet:
    """The rules of one document, which is matched against them once."""

    def __init__(self, sheets: StyleSheets, limits: Limits, light: bool = False) -> None:
        # Text that ::before and ::after rules put on the page.
        self.generated: list[str] = []
        self._limits = limits
        self._light = light
        self._work = 0
        self._steps: dict[str, dict[Step, None]] = {}
        self._rules: dict[Step, list[tuple[tuple[int, ...], Declarations]]] = {}
        # All that any step asks of an element.
        self._keys: set[str] = set()
        self._attributes: set[str] = set()
        # At each depth, the context that the open element gives its children.
        self._contexts: dict[int, Context] = {0: frozenset()}
        self._by_markup: dict[tuple[object, ...], tuple[Context, Matched]] = {}
        self._by_keys: dict[tuple[Context, frozenset[str]], tuple[Context, Matched]] = {}
        for css, media in sheets:
            self._add(css, media)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def _add(self, css: str, media: str) -> None:
        for prelude, block, doubtful in _rules(css, bool(media) and _is_conditional(media)):
            work = len(prelude) // 16
            if "content" in block and (":before" in prelude or ":after" in prelude):
                self.generated += (unescape(found[2]) for found in _GENERATED.finditer(block))
            if declarations := parse_declarations(block):
                self._spend(work)
                selectors, in_doubt = parse_selectors(prelude)
                declarations = doubted(declarations) if doubtful or in_doubt else declarations
                work = sum([self._add_rule(each, declarations) for each in selectors])
            self._spend(work)

    def _spend(self, work: int) -> None:
        self._work += work
        if self._light and self._work > _LIGHT_WORK:
            raise Heavy
        self._limits.check("style_matches", self._work)

    def _add_rule(self, selector: Selector, declarations: Declarations) -> int:
        for step in selector.steps:
            # Any one key finds the step. Classes and ids sort first, and are the rarest.
            self._steps.setdefault(min(step.keys or "*"), {})[step] = None
            self._keys |= step.keys
        self._attributes |= selector.attributes
        rank = (*selector.specificity, self._work)
        self._rules.setdefault(selector.steps[-1], []).append((rank, declarations))
        return len(selector.steps)

    def match(self, depth: int, parent: str, tag: str, attributes: Mapping[str, str]) -> Matched:
        """Take in the next element, and return its declarations in cascade order."""
        context = self._contexts[depth - 1]
        if tag == "tr" and parent == "table":
            # Browsers put one in, and selectors see it.
            self.match(depth, parent, "tbody", {})
            context = self._contexts[depth]
        key: tuple[Any, ...]
        if not attributes:
            key = (context, tag, "", "")
        else:
            key = (context, tag, attributes.get("class", ""), attributes.get("id", ""))
            if self._attributes and not self._attributes.isdisjoint(attributes):
                key += tuple([item for item in attributes.items() if item[0] in self._attributes])
        found = self._by_markup.get(key)
        if not found:
            found = self._by_markup[key] = self._match_markup(*key)
        self._contexts[depth], matched = found
        return matched

    def _match_markup(
        self, context: Context, tag: str, classes: str, identifier: str, *tested: tuple[str, str]
    ) -> tuple[Context, Matched]:
        keys = [tag, "#" + identifier]
        if classes:
            keys += ["." + name for name in _CLASS.findall(classes)]
        for name, value in tested:
            keys += f"[{name}", f"[{name}={value}"
        key = (context, frozenset(("*", *self._keys.intersection(keys))))
        found = self._by_keys.get(key)
        if not found:
            found = self._by_keys[key] = self._match_keys(*key)
        return found

    def _match_keys(self, context: Context, keys: frozenset[str]) -> tuple[Context, Matched]:
        inner = [step for step in context if not step.child_only]
        rules = []
        work = len(context)
        for key in keys:
            for step in self._steps.get(key, ()):
                work += 1
                if step.keys <= keys and (step.after is None or step.after in context):
                    if step.child_only is None:
                        rules += self._rules[step]
                    else:
                        inner.append(step)
        rules.sort(key=itemgetter(0))
        declarations = tuple([each for _, block in rules for each in block])
        self._spend(work + len(declarations))
        winners = _winners_cached if len(declarations) <= _MOST_CACHED else _winners
        return frozenset(inner), winners(declarations)


def _winners(declarations: Declarations) -> Matched:
    """Of declarations that compete in the same renderings, only the last can win."""
    latest: dict[tuple[object, ...], Declaration] = {}
    for each in declarations:
        hides = each.doubtful and conceals(each.name, each.value)
        contest = (each.name, each.important, each.doubtful, hides)
        latest.pop(contest, None)
        latest[contest] = each
    return _shared(tuple(latest.values()))


_winners_cached = lru_cache(maxsize=2048)(_winners)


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
