"""The reference corpora, from which the starter model is built and every figure is measured.

Mail is laid out as NAME/SPLIT/{ham,spam}/SOURCE.HASH.eml, and SMS as NAME/SPLIT.tsv.
"""

from dataclasses import replace
from pathlib import Path

from gateway.message import Reader
from training.dataset import examples_from_paths
from training.examples import Example

MAIL_SETS = ("spamassassin", "modern")
SMS_SETS = ("sms-en", "sms-zh")


def read_split(corpora: Path, name: str, split: str, reader: Reader) -> list[Example]:
    """A mail's source is its set and its sender, such as "modern/bounces". An SMS's is its set."""
    if name in SMS_SETS:
        table = corpora / name / f"{split}.tsv"
        return examples_from_paths(reader, [table], channel="sms", source=name)
    ham, spam = (list((corpora / name / split).glob(label)) for label in ("ham", "spam"))
    return [
        replace(each, source=f"{name}/{Path(each.source).name.partition('.')[0]}")
        for each in examples_from_paths(reader, ham=ham, spam=spam)
    ]


def is_commercial_ham(example: Example) -> bool:
    """Receipts, newsletters and notices: the good mail that is most like spam."""
    name, _, sender = example.source.partition("/")
    return name == "modern" and not example.spam and sender not in ("usrp-list", "bounces")
