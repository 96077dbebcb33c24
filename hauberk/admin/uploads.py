"""Learning from files that were sent over HTTP. Unlike a shell's, they may name no other file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from gateway.errors import HauberkError
from gateway.store.audit import Actor
from gateway.store.labels import ADMIN
from hauberk.admin.labels import note_learned
from hauberk.admin.teaching import teach
from hauberk.site import Site
from training.sources import Found, Reading, check_paths, labelled_messages, table

# A table says of each row whether it is spam.
Kind = Literal["ham", "spam", "table"]

# The readers' advice is written for the command line.
_REWORDED = {
    " with --encoding": "",
    "Leave out --sms": "Upload it as mail",
    "Pass --sms": "Upload it as SMS",
    "pass messages of one kind with --ham or --spam": "upload messages of one kind as ham or spam",
    "give it without --ham or --spam": "upload it as a table",
}


def learn_files(
    site: Site,
    actor: Actor,
    files: Mapping[Path, str],
    kind: Kind,
    reading: Reading,
    *,
    reporter: str = ADMIN,
    include_tagged: bool = False,
) -> dict[str, Any]:
    """Learn uploaded files as one batch. `files` gives the name that each was sent under."""
    found = (each for path, name in files.items() for each in _found(path, name, kind, reading))
    result = teach(
        site, found, reading, via=actor.via, reporter=reporter, include_tagged=include_tagged
    )
    note_learned(site, actor, result)
    return result


def _found(path: Path, name: str, kind: Kind, reading: Reading) -> Iterator[Found]:
    try:
        if kind == "table":
            check_paths([str(path)])
            # Never `labelled_messages`, which takes a TREC index and opens the files that it names.
            yield from table.rows_in(path.read_bytes(), str(path), reading)
        else:
            yield from labelled_messages(reading, **{kind: [str(path)]})
    except HauberkError as error:
        text = str(error)
        for advice, reworded in _REWORDED.items():
            text = text.replace(advice, reworded)
        raise HauberkError(text.replace(str(path), name)) from error
