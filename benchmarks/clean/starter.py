"""The starter model as it ships, at its default threshold."""

from argparse import Namespace
from collections.abc import Sequence

from benchmarks.markdown import table
from benchmarks.setting import READER, read_corpora
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.starter import load_starter
from training.dataset import examples_from_paths
from training.evaluation import share
from training.examples import Example
from training.reference import MAIL_SETS, SMS_SETS, is_commercial_ham, read_split


def starter_table(options: Namespace) -> str:
    starter, corpora = load_starter(), options.corpora
    _, held_out = read_corpora(corpora, options.split, seed=0)
    sets = {
        f"`{name}`": [each for each in held_out if each.source.partition("/")[0] == name]
        for name in MAIL_SETS + SMS_SETS
    }
    sets["`modern`, commercial ham"] = list(filter(is_commercial_ham, held_out))
    if options.split == "test":
        for name in ("phishing-pot", "llm-phishing"):
            sets[f"`{name}`"] = read_split(corpora, name, "test", READER)
        texts = corpora / "sms-zh" / "fake-base-station.tsv"
        sets["Fake base stations"] = examples_from_paths(READER, [texts], channel="sms")

    def row(examples: Sequence[Example]) -> list[object]:
        flagged = starter.scores([each.message for each in examples]) >= SPAM_THRESHOLD
        pairs = list(zip(examples, flagged.tolist(), strict=True))
        return [
            share([flag for each, flag in pairs if each.spam]),
            share([flag for each, flag in pairs if not each.spam]),
            share([starter.is_padding_proof(e.message) for e, flag in pairs if e.spam and flag]),
        ]

    return table(
        f"The starter model {starter.name} at 5.0 points",
        ("Set", "Messages", "Spam caught", "False positives", "Caught spam proof against padding"),
        [(name, len(examples), *row(examples)) for name, examples in sets.items()],
    )
