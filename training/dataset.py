"""Examples from the store, from the packaged samples and from files, each with its side.

A message that is past the reader's limits is left out: no model would be asked about it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gateway.message import Channel, LimitExceeded, Reader
from gateway.store.database import Database
from gateway.store.labels import Labels
from training.examples import Example
from training.samples import REPLAYED, written_samples
from training.sources import Found, Reading, check_paths, labelled_messages, messages_in
from training.splits import side_of, with_sides

WRITTEN_SOURCE = "model-written"

Paths = Sequence[str | Path]


def stored_examples(
    database: Database, reader: Reader, batches: Sequence[str] = ()
) -> list[Example]:
    """Every stored message under its standing label, oldest first; or only those of `batches`."""
    examples = []
    for label, raw in Labels(database).standing(batches):
        with suppress(LimitExceeded):
            examples.append(
                Example(
                    raw,
                    reader.read(raw, label.channel),
                    label.spam,
                    side=side_of(label.group),
                    group=label.group,
                    source=label.batch,
                    reporter=label.reporter,
                    label_id=label.id,
                    correction=label.correction,
                )
            )
    return examples


def written_examples(reader: Reader, folder: Path = REPLAYED) -> list[Example]:
    """The packaged samples. They are grouped among themselves, so their sides never vary."""
    examples = []
    for sample in written_samples(folder):
        with suppress(LimitExceeded):
            message = reader.read(sample.raw, sample.channel)
            examples.append(
                Example(sample.raw, message, sample.spam, source=WRITTEN_SOURCE, model_written=True)
            )
    return with_sides(examples)


def examples_from_paths(
    reader: Reader,
    paths: Paths = (),
    *,
    ham: Paths = (),
    spam: Paths = (),
    channel: Channel | None = None,
    encoding: str | None = None,
    source: str = "",
    left_out: Counter[str] | None = None,
) -> list[Example]:
    """Examples in file order. `paths` are tables, TREC indexes or folders with ham/ and spam/.

    Without `source`, each example's source is its own PATH or PATH:N. `left_out` gains what
    the files held that is no message, by reason.
    """
    names = ([str(path) for path in each] for each in (paths, ham, spam))
    reading = Reading(channel, encoding, Counter() if left_out is None else left_out)
    found = labelled_messages(reading, *names)
    return with_sides(list(_examples(reader, found, source)))


def spam_from_paths(reader: Reader, paths: Sequence[str], reading: Reading) -> list[Example]:
    """Every message at these paths as spam, but for the rows that a table calls ham."""
    check_paths(list(paths))
    found = (each for path in paths for each in messages_in(path, reading))
    spam = (replace(each, spam=True) for each in found if each.spam is not False)
    return with_sides(list(_examples(reader, spam, "")))


def _examples(reader: Reader, found: Iterator[Found], source: str) -> Iterator[Example]:
    for each in found:
        with suppress(LimitExceeded):
            message = reader.read(each.raw, each.channel)
            yield Example(each.raw, message, bool(each.spam), source=source or each.id)
