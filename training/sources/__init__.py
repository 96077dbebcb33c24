"""Messages out of the files and folders in which people keep them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from gateway.errors import HauberkError
from training.sources.files import STDIN, check_paths, messages_in
from training.sources.found import Found, Reading
from training.sources.labelled import all_labelled, labelled_in

__all__ = ["STDIN", "Found", "Reading", "check_paths", "labelled_messages", "messages_in"]


def labelled_messages(
    reading: Reading,
    paths: Sequence[str] = (),
    ham: Sequence[str] = (),
    spam: Sequence[str] = (),
) -> Iterator[Found]:
    """`paths` carry their own labels. Every path is checked before the first message comes."""
    check_paths([*paths, *ham, *spam])
    if both := {Path(path).resolve() for path in ham} & {Path(path).resolve() for path in spam}:
        raise HauberkError(f"{min(both)} is given as both ham and spam")
    return chain(
        *(labelled_in(path, reading) for path in paths),
        *(all_labelled(path, False, reading) for path in ham),
        *(all_labelled(path, True, reading) for path in spam),
    )
