"""What a second opinion adds to the fast model: python -m benchmarks.cascade CORPORA"""

import argparse
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from zlib import crc32

import numpy as np

from benchmarks.markdown import table
from benchmarks.setting import READER, progress, read_corpora
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.starter import load_starter
from gateway.scoring.version import Version
from hardening.attacks import Budget, run_attack
from training.cascade.fit import add_second
from training.dataset import examples_from_paths, written_examples
from training.evaluation import caught_at, share
from training.examples import Example
from training.fitting import fit_version
from training.reference import MAIL_SETS, SMS_SETS, is_commercial_ham, read_split

_FALSE_POSITIVES = 0.01
_ATTACKS = (
    ("good-words", "modern"),
    ("good-words", "sms-en"),
    ("textbugger", "sms-en"),
    ("chinese", "sms-zh"),
)

Sets = dict[str, list[Example]]


def on_validation(corpora: Path) -> tuple[Version, Sets]:
    """Fitted afresh without half of the commercial senders and one source of spam."""

    def is_left_out(example: Example) -> bool:
        sender = example.source.partition("/")[2].partition("_")[0]
        return sender == "glitchy" or (
            is_commercial_ham(example) and not crc32(sender.encode()) % 2
        )

    train, gate = read_corpora(corpora, "validation", 0)
    known = [each for each in train if not is_left_out(each)] + written_examples(READER)
    unseen = {"Unseen senders": list(filter(is_left_out, train + gate))}
    return fit_version(known, family="cascade", hardened=True), unseen | _by_set(gate)


def on_test(corpora: Path) -> tuple[Version, Sets]:
    """The starter model after `hauberk cascade on`."""
    sets = _by_set(read_corpora(corpora, "test", 0)[1])
    ham = list(filter(is_commercial_ham, sets["modern"]))
    spam = {"modern": [each for each in sets["modern"] if each.spam]} | {
        name: read_split(corpora, name, "test", READER) for name in ("phishing-pot", "llm-phishing")
    }
    unseen = {f"Unseen senders, against {name}": ham + each for name, each in spam.items()}
    fraud = examples_from_paths(READER, [corpora / "sms-zh/fake-base-station.tsv"], channel="sms")
    chinese = [each for each in sets["sms-zh"] if not each.spam] + fraud
    return add_second(load_starter(), []), unseen | sets | {"Fake base stations": chinese}


def accuracy_table(cascade: Version, sets: Sets) -> str:
    rows, escalated, seconds = [], {}, 0.0
    for name, examples in sets.items():
        progress(name)
        messages, spam = [e.message for e in examples], np.array([e.spam for e in examples])
        started = time.process_time()
        fast = cascade.fast.scores(messages)
        halfway = time.process_time()
        both = cascade.scores(messages)
        seconds += time.process_time() - halfway - (halfway - started)
        escalated[name] = list(map(cascade.escalates, messages, fast))
        before, after = (
            int(spam.sum()) - caught_at(each[~spam], each[spam], _FALSE_POSITIVES).count
            for each in (fast, both)
        )
        flagged = [each >= SPAM_THRESHOLD for each in (fast, both)]
        rows.append(
            (
                name,
                f"{(~spam).sum()} / {spam.sum()}",
                f"{before} → {after}",
                f"{after / before - 1:+.0%}" if before else "",
                " → ".join(str((~each[spam]).sum()) for each in flagged),
                " → ".join(str(each[~spam].sum()) for each in flagged),
                f"{np.mean(escalated[name]):.1%}",
            )
        )
    headings = ("Set", "Ham / spam", "Missed at 1% false positives", "Change")
    headings_at_five = ("Missed at 5 points", "Junked at 5 points", "Escalated")
    overall = share([flag for name in MAIL_SETS + SMS_SETS for flag in escalated[name]])
    each_ms = 1000 * seconds / max(sum(map(sum, escalated.values())), 1)
    return (
        table(f"{cascade.name}: fast alone → cascade", (*headings, *headings_at_five), rows)
        + f"\n\nOver the four corpora, {overall} is escalated. One takes {each_ms:.1f} ms of CPU."
    )


def attack_table(cascade: Version, sets: Mapping[str, Sequence[Example]], count: int) -> str:
    def passed(attack: str, examples: Sequence[Example], version: Version) -> str:
        outcomes = run_attack(
            attack,
            version,
            [each for each in examples if each.spam][:count],
            reader=READER,
            ham=[each for each in examples if not each.spam],
            seed=0,
            budget=Budget(queries=200),
        )
        return str(share([each.score_after < SPAM_THRESHOLD for each in outcomes]))

    models = (cascade.fast_alone(), cascade)
    return table(
        f"Of {count} spam, the share that is missed or gets through a fresh attack",
        ("Attack", "Set", "Fast alone", "Cascade"),
        [(name, of, *(passed(name, sets[of], each) for each in models)) for name, of in _ATTACKS],
    )


def _by_set(examples: Sequence[Example]) -> Sets:
    return {
        name: [each for each in examples if each.source.partition("/")[0] == name]
        for name in MAIL_SETS + SMS_SETS
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of unpacked corpora")
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--attacked", type=int, default=100, help="spam for each attack")
    options = parser.parse_args()
    cascade, sets = (on_test if options.split == "test" else on_validation)(options.corpora)
    print(accuracy_table(cascade, sets), flush=True)
    print(attack_table(cascade, sets, options.attacked))


if __name__ == "__main__":
    main()
