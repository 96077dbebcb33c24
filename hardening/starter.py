"""Rebuilds the starter model: python -m hardening.starter CORPORA"""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from gateway.message import Reader
from gateway.scoring import starter
from gateway.scoring.canonical import language
from hardening.attacks.spreading import spread_over
from hardening.loop import harden
from hardening.pace import Pace
from hardening.settings import LoopSettings
from training.dataset import examples_from_paths, written_examples
from training.examples import Example
from training.reference import MAIL_SETS, SMS_SETS, read_split
from training.samples import STARTER_ONLY
from training.splits import with_sides, without_near_duplicates
from training.travelling import TravellingReader

# Mail of 2002 says less about today's than the samples that were written to fill the gaps.
# Light weights fit less closely, which carries over better to senders that were left out.
_WEIGHTS = {"spamassassin": 0.1, "enron": 0.025, "modern": 0.4}
_WRITTEN_WEIGHTS = {"mail": 0.7, "sms": 1.0}
_BORROWED_WEIGHT = 0.1
# Attacked copies give weight to ordinary words, which the good mail of strangers then pays for.
_COPY_WEIGHTS = {"whole": 0.3, "window": 0.6}
_ENRON_HAM = 3000
_LONG_SMS = 400  # characters
_LOOP = LoopSettings(rounds=3, messages=4000)


def starter_examples(corpora: Path, reader: Reader) -> list[Example]:
    sets = MAIL_SETS + SMS_SETS
    real = with_sides([e for name in sets for e in read_split(corpora, name, "train", reader)])
    real += _office_ham(corpora, reader)
    written = written_examples(reader) + written_examples(reader, STARTER_ONLY)
    return [
        *(replace(e, weight=_WEIGHTS.get(e.source.partition("/")[0], 1.0)) for e in real),
        *(replace(e, weight=_WRITTEN_WEIGHTS[e.message.channel]) for e in written),
        *_on_the_other_channel(written, reader),
    ]


def _on_the_other_channel(examples: Sequence[Example], reader: Reader) -> Iterator[Example]:
    """Scams use the same words on both channels, and current SMS and Chinese mail are scarce."""
    for each in examples:
        if each.side != "training":
            continue
        text = each.message.views[0].text
        if each.message.channel == "mail":
            raw = text[:_LONG_SMS].encode()
            yield replace(each, raw=raw, message=reader.read(raw, "sms"), weight=_BORROWED_WEIGHT)
        elif language(text) == "zh":
            raw = b"Content-Type: text/plain; charset=utf-8\n\n" + each.raw
            yield replace(each, raw=raw, message=reader.read(raw), weight=_BORROWED_WEIGHT)


def _office_ham(corpora: Path, reader: Reader) -> list[Example]:
    """Three of Enron-Spam's six mailboxes. The others stand for a new site in benchmarks."""
    folders = sorted((corpora / "enron").glob("enron[123]/ham"))
    ham = examples_from_paths(reader, ham=folders, source="enron")
    distinct = list({each.group: each for each in ham if each.side == "training"}.values())
    chosen = Random(0).sample(distinct, min(_ENRON_HAM, len(distinct)))
    tests = (e for name in MAIL_SETS for e in read_split(corpora, name, "test", reader))
    return without_near_duplicates(chosen, of=tests)


def _show(stage: str, done: float) -> None:
    print(f"\r{done:4.0%} {stage:30}", end="", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of unpacked corpora")
    corpora, reader = parser.parse_args().corpora, TravellingReader()
    if missing := [
        name for name in (*MAIL_SETS, *SMS_SETS, "enron") if not (corpora / name).is_dir()
    ]:
        parser.error(f"{corpora} lacks {', '.join(missing)}")
    examples = starter_examples(corpora, reader)
    with spread_over(os.cpu_count()):
        version = harden(
            examples,
            parent=None,
            reader=reader,
            settings=_LOOP,
            pace=Pace(_show),
            copy_weights=_COPY_WEIGHTS,
        ).version
    if starter.MANIFEST.exists() and version.name in starter.MANIFEST.read_text(encoding="utf-8"):
        print(f"\n{version.name} is unchanged")
        return
    starter.WEIGHTS.write_bytes(version.weights())
    starter.MANIFEST.write_text(version.manifest.to_json() + "\n", encoding="utf-8")
    print(f"\nWrote {version.name}")


if __name__ == "__main__":
    main()
