"""What one hardening run on a few labels does for a new site, and what it costs elsewhere.

The site is three Enron-Spam mailboxes that the starter model has not seen. The candidate is
measured whether or not the gate would promote it.
"""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from random import Random

from benchmarks.markdown import table
from benchmarks.setting import READER, progress, read_corpora
from gateway.scoring.starter import load_starter
from gateway.scoring.version import Version
from hardening.loop import harden
from training.dataset import examples_from_paths, written_examples
from training.evaluation import evaluate
from training.examples import Example
from training.splits import without_near_duplicates

_MIXES = {"1:1": 1 / 2, "50:1": 1 / 51, "1:50": 50 / 51}  # ham to spam, and so the share of spam


def learning_table(options: Namespace) -> str:
    mailboxes = sorted((options.corpora / "enron").glob("enron[456]"))
    site = list({each.group: each for each in examples_from_paths(READER, mailboxes)}.values())
    # The gate side of the training splits, so that ten models need not each see a test split.
    learned, others = read_corpora(options.corpora, "validation", seed=0)
    site = without_near_duplicates(site, of=(e for e in learned if e.message.channel == "mail"))
    own = [each for each in site if each.side == "gate"]
    pool = [each for each in site if each.side != "gate"]
    elsewhere = [each for each in others if each.message.channel == "mail"]
    starter, samples = load_starter(), written_examples(READER)

    def cells(version: Version) -> list[object]:
        here, there = (evaluate(version, examples)["mail"] for examples in (own, elsewhere))
        return [
            *(here.spam_caught, here.false_positives, here.caught_at_one_percent),
            *(there.spam_caught, there.false_positives),
        ]

    rows = [[0, "", *cells(starter)]]
    for size, (mix, spam_share) in product(options.sizes, _MIXES.items()):
        progress(f"Learning {size} labels, {mix}")
        labels = _draw(pool, size, spam_share)
        candidate = harden([*labels, *samples], parent=starter, reader=READER).version
        rows.append([size, mix, *cells(candidate)])
    headings = ("Labels", "Ham:spam", "Spam caught", "False positives", "Caught at 1%")
    return table(
        "Learning a site", (*headings, "Elsewhere: caught", "Elsewhere: false positives"), rows
    )


def _draw(pool: Sequence[Example], size: int, spam_share: float) -> list[Example]:
    spam = min(max(round(size * spam_share), 1), size - 1)
    drawn = [
        example
        for is_spam, count in ((True, spam), (False, size - spam))
        for example in Random(0).sample([each for each in pool if each.spam == is_spam], count)
    ]
    # As in a store, a tenth of a site's labels fall on the gate side and teach nothing.
    return [
        replace(each, label_id=n + 1, side="gate" if n % 10 == 5 else each.side)
        for n, each in enumerate(drawn)
    ]
