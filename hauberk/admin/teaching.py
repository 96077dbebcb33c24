"""Learning from files, for the command line, the console and the API."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from gateway.errors import HauberkError
from gateway.learning import Learned, Lesson, daily_batch, learn_many
from hauberk.site import Site
from training.sources import Found, Reading

Progress = Callable[[str], None]

_SKIPPED = {
    "tagged": "spam that Hauberk itself had tagged, and its own verdicts are not labels",
    "past_limit": "past a limit of the reader",
    "empty": "empty",
}


def teach(
    site: Site,
    found: Iterable[Found],
    reading: Reading,
    *,
    via: str,
    batch: str | None = None,
    reporter: str = "",
    corrections: bool = False,
    include_tagged: bool = False,
    progress: Progress = lambda _text: None,
) -> dict[str, Any]:
    """Store labelled messages as one batch, and say what came of them."""
    lessons = _lessons(found, progress)
    first = list(islice(lessons, 2))
    if not first:
        reasons = "".join(f"; {count} left out: {why}" for why, count in reading.left_out.items())
        raise HauberkError(f"no messages were found{reasons}")
    if batch is None:
        batch = daily_batch(via) + (f"-{secrets.token_hex(3)}" if len(first) > 1 else "")
    learned = learn_many(
        site.database,
        site.reader,
        chain(first, lessons),
        batch=batch,
        via=via,
        reporter=reporter,
        corrections=corrections,
        include_tagged=include_tagged,
    )
    return _describe(learned, reading) | {"channel": first[0].channel}


def _lessons(found: Iterable[Found], progress: Progress) -> Iterator[Lesson]:
    for count, each in enumerate(found, 1):
        if count % 200 == 0:
            progress(f"Read {count:,} messages")
        yield Lesson(each.raw, each.channel, bool(each.spam))


def _describe(learned: Learned, reading: Reading) -> dict[str, Any]:
    skipped = {_SKIPPED[why]: count for why, count in learned.skipped.items() if count}
    if learned.changes["overruled"]:
        skipped["the admin has given the opposite label"] = learned.changes["overruled"]
    return {
        "batch": learned.batch,
        "ham": learned.ham,
        "spam": learned.spam,
        "replaced": learned.changes["replaced"],
        "unchanged": learned.changes["unchanged"],
        "corrections": learned.corrections,
        "skipped": {**reading.left_out, **skipped},
        "looks_swapped": learned.looks_swapped,
    }
