"""How every benchmark prints its results."""

from collections.abc import Iterable, Sequence


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, row))} |\n" for row in lines)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
