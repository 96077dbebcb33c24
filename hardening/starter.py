"""Rebuilds the starter model: python -m hardening.starter CORPORA"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from gateway.message import Message, Reader, View
from gateway.scoring import starter
from gateway.scoring.version import Version
from hardening.loop import harden
from hardening.pace import Pace
from hardening.settings import LoopSettings
from training.dataset import examples_from_paths, written_examples
from training.examples import Example
from training.reference import MAIL_SETS, SMS_SETS, read_split
from training.splits import with_sides, without_near_duplicates

# Mail of 2002 says less about today's than the samples that were written to fill the gaps.
_WEIGHTS = {"spamassassin": 0.5, "enron": 0.1, "mail-as-sms": 0.5, "model-written": 2.0}
_ENRON_HAM = 3000
_LONG_SMS = 400  # characters
_LOOP = LoopSettings(rounds=3, messages=1500)


def starter_examples(corpora: Path, reader: Reader) -> list[Example]:
    sets = MAIL_SETS + SMS_SETS
    real = with_sides([e for name in sets for e in read_split(corpora, name, "train", reader)])
    written = written_examples(reader)
    return [
        replace(
            each,
            # Routing headers describe one site, and this model travels.
            message=replace(each.message, routing=()),
            weight=_WEIGHTS.get(each.source.partition("/")[0], 1.0),
        )
        for each in (*real, *_office_ham(corpora, reader), *written, *_as_texts(written))
    ]


def _as_texts(examples: Sequence[Example]) -> Iterator[Example]:
    """Scams use the same words by SMS as by mail, and current SMS is scarce."""
    for each in examples:
        if each.message.channel == "mail" and each.side == "training":
            text = each.message.views[0].text[:_LONG_SMS]
            message = Message("sms", (View(text),))
            yield replace(each, raw=text.encode(), message=message, source="mail-as-sms")


def _office_ham(corpora: Path, reader: Reader) -> list[Example]:
    """Three of Enron-Spam's six mailboxes. The others stand for a new site in benchmarks."""
    folders = sorted((corpora / "enron").glob("enron[123]/ham"))
    ham = examples_from_paths(reader, ham=folders, source="enron")
    distinct = list({each.group: each for each in ham if each.side == "training"}.values())
    chosen = Random(0).sample(distinct, min(_ENRON_HAM, len(distinct)))
    return without_near_duplicates(chosen, of=_test_mail(corpora, reader))


def _test_mail(corpora: Path, reader: Reader) -> Iterator[Example]:
    for name in MAIL_SETS:
        yield from read_split(corpora, name, "test", reader)


def build(examples: Sequence[Example], reader: Reader, pace: Pace) -> Version:
    return harden(examples, parent=None, reader=reader, settings=_LOOP, pace=pace).version


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of unpacked corpora")
    corpora, reader = parser.parse_args().corpora, Reader()
    pace = Pace(
        progress=lambda stage, done: print(f"\r{done:4.0%} {stage:30}", end="", file=sys.stderr)
    )
    version = build(starter_examples(corpora, reader), reader, pace)
    if starter.MANIFEST.exists() and version.name in starter.MANIFEST.read_text(encoding="utf-8"):
        print(f"\n{version.name} is unchanged")
        return
    starter.WEIGHTS.write_bytes(version.weights())
    starter.MANIFEST.write_text(version.manifest.to_json() + "\n", encoding="utf-8")
    print(f"\nWrote {version.name}")


if __name__ == "__main__":
    main()
