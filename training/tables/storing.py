import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from gateway.scoring.canonical.tables import FOLDER


def write_json(path: Path, table: Mapping[str, str]) -> None:
    """One entry a line, so that a rebuild gives a readable diff."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(table, ensure_ascii=False, indent=0) + "\n", encoding="utf-8")


def write_table(name: str, table: Mapping[str, str]) -> None:
    write_json(FOLDER / f"{name}.json", table)


def write_translation(name: str, replacements: Mapping[str, str]) -> None:
    sources: defaultdict[str, str] = defaultdict(str)
    for source, plain in sorted(replacements.items()):
        sources[plain] += source
    write_table(name, dict(sorted(sources.items())))


def frequency_bands(frequencies: Mapping[str, float]) -> dict[str, str]:
    """Words grouped by Zipf frequency, to one decimal, most frequent first."""
    bands = defaultdict(list)
    for word in sorted(frequencies, key=lambda word: (-frequencies[word], word)):
        bands[f"{frequencies[word]:.1f}"].append(word)
    return {zipf: " ".join(words) for zipf, words in bands.items()}
