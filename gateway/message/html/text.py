"""From a record of the markup to the text and links of one rendering."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import compress, count, pairwise
from operator import not_

from gateway.message.html.look import USUAL
from gateway.message.html.recorder import BREAK, IMAGE, Record
from gateway.message.quotes import has_words, quoted_lines

# The pieces at which stretches start and end, in turn. The last may be left open.
Edges = list[int]


@dataclass(frozen=True, slots=True)
class Rendering:
    text: str
    # Each visible link's target and text. A link on an image alone has no text.
    links: tuple[tuple[str, str], ...]
    # Visible images, forms and the like, as their kind and address (for an image, its scheme).
    features: tuple[tuple[str, str], ...]
    # What was split off as quoted, and whether the sender has words of their own besides.
    quote: "Rendering | None" = None
    has_own_words: bool = False


class _Collapsed(dict[str, str]):
    """Lines with their white space collapsed. Most are asked for in several renderings."""

    def __missing__(self, line: str) -> str:
        collapsed = self[line] = " ".join(line.split())
        return collapsed


class Typesetter:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._collapsed = _Collapsed().__getitem__
        self._usual_quotes: Edges = []
        self.usual = self._set(USUAL)

    def tidy(self, text: str) -> str:
        lines = map(str.strip, text.replace(IMAGE, "").split(BREAK))
        return "\n".join(map(self._collapsed, filter(None, lines)))

    def rendering(self, way: int) -> Rendering:
        """The usual one itself, if this way shows the same."""
        record = self._record
        masks = {span[1] for span in record.spans} | {feature[2] for feature in record.features}
        differs = any(bool(mask & way) != bool(mask & USUAL) for mask in masks)
        return self._set(way) if differs else self.usual

    def _set(self, way: int) -> Rendering:
        pieces = self._shown_pieces(way)
        if not self._record.may_quote:
            return Rendering(*self._gathered(way, pieces, []))
        quotes, has_own_words = self._find_quotes(pieces)
        if not (quotes and has_own_words):
            return Rendering(*self._gathered(way, pieces, []), None, has_own_words)
        if way == USUAL:
            self._usual_quotes = quotes
        quote = Rendering(*self._gathered(way, pieces, [0, *quotes]))
        return Rendering(*self._gathered(way, pieces, quotes), quote, True)

    def hidden_text(self) -> tuple[str, str]:
        """All of it, and what lies outside the quotes of the usual rendering."""
        pieces, quotes = self._record.pieces, self._usual_quotes
        runs = [
            (start, "".join(pieces[start:end]))
            for (start, mask, _), (end, _, _) in pairwise(self._record.spans)
            if not mask
        ]
        if not runs:
            return "", ""
        whole = self.tidy(" ".join([text for _, text in runs]))
        if not quotes:
            return whole, whole
        return whole, self.tidy(" ".join([text for at, text in runs if not _inside(quotes, at)]))

    def _shown_pieces(self, way: int) -> list[str]:
        pieces = self._record.pieces.copy()
        start, opened = None, False
        for at, mask, opens in self._record.spans:
            if not mask & way:
                if start is None:
                    start, opened = at, opens
            elif start is not None:
                # A hidden element leaves no trace. A hidden wrapper of seen text keeps its breaks.
                breaks = (opens or not opened) and BREAK in pieces[start:at]
                pieces[start:at] = [BREAK if breaks else ""] * (at - start)
                start = None
        return pieces

    def _gathered(
        self, way: int, pieces: list[str], left_out: Edges
    ) -> tuple[str, tuple[tuple[str, str], ...], tuple[tuple[str, str], ...]]:
        if left_out:
            pieces = pieces.copy()
            for start, end in zip(left_out[::2], [*left_out[1::2], len(pieces)], strict=False):
                pieces[start:end] = [BREAK] * (end - start)
        links: dict[tuple[str, str], None] = {}
        for target, start, end in self._record.links:
            if target and (text := "".join(pieces[start:end]).replace(BREAK, " ").strip()):
                links[target, text.replace(IMAGE, "").strip()] = None
        features = {
            (kind, address): None
            for kind, address, mask, at in self._record.features
            if mask & way and not (left_out and _inside(left_out, at))
        }
        return self.tidy("".join(pieces)), tuple(links), tuple(features)

    def _find_quotes(self, pieces: list[str]) -> tuple[Edges, bool]:
        """The quotes by their markup and by their words, and whether the rest holds words."""
        marked = self._record.quote_edges
        breaks = compress(count(), map(BREAK.__eq__, pieces))
        starts, lines = [], []
        for start, end in pairwise(sorted({0, len(pieces), *marked, *breaks})):
            if line := "".join(pieces[start + (pieces[start] == BREAK) : end]).strip():
                starts.append(start)
                lines.append(self._collapsed(line.replace(IMAGE, "").strip()))
        in_markup = [_inside(marked, start) for start in starts] if marked else [False] * len(lines)
        quoted = quoted_lines(lines, in_markup)
        has_own_words = has_words(" ".join(compress(lines, map(not_, quoted))))
        if not any(quoted):
            return [], has_own_words
        # What shows no text goes with its container, or else with the line before it.
        starts[0] = 0
        by_words = [False, *map(bool.__gt__, quoted, in_markup)]
        worded = list(compress(starts, map(bool.__ne__, by_words, by_words[1:])))
        return _either(marked, worded), has_own_words


def _inside(edges: Edges, at: int) -> bool:
    return bisect_right(edges, at) % 2 == 1


def _either(first: Edges, second: Edges) -> Edges:
    edges: Edges = []
    for at in sorted({*first, *second}):
        if (_inside(first, at) or _inside(second, at)) != len(edges) % 2:
            edges.append(at)
    return edges
