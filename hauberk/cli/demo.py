"""`hauberk demo`: a walk through the whole job, in a state folder of its own."""

import shutil
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import typer

from hauberk.cli.common import Config, Json, State, note, print_json, print_table, say
from hauberk.site import SERVICE_STATE

app = typer.Typer()

_KINDS = ("good mail", "spam", "disguised spam")
_SHOWN, _SUBJECT_WIDTH = 4, 36
_OPENING = """\
Hauberk demo. It runs offline, on sample messages that a language model wrote for this project.
Every verdict is computed, but these samples say little about accuracy on real mail.
"""

Data = Mapping[str, Any]


@app.command()
def demo(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Train a plain model, relay mail, harden, and watch the swap. It touches no existing state."""
    tell = note if as_json else say
    tell(_OPENING)
    # So that the gateway is stopped and the temporary folder removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    from hauberk.demo.walk import walk

    if config:
        note(f"The demo has its own settings, and does not read {config}.")
    state = state.expanduser().absolute() if state else None
    if state and _is_spare(state):
        result = walk(state, tell)
    else:
        if state:
            note(f"The demo leaves {state} to the gateway, and uses a temporary folder.")
        with tempfile.TemporaryDirectory(prefix="hauberk-demo-state-") as folder:
            result = walk(Path(folder), tell)
            page, kept = Path(result["report"]), tempfile.mkdtemp(prefix="hauberk-demo-")
            shutil.copy(page.with_suffix(".json"), kept)
            result["report"] = str(shutil.copy(page, kept))
    return print_json(result) if as_json else _print(result)


def _is_spare(state: Path) -> bool:
    """The service's folder is empty before its first start, and must not get the demo's model."""
    return state != SERVICE_STATE and not (state.exists() and any(state.iterdir()))


def _print(result: Data) -> None:
    messages = result["messages"]
    by_kind = {kind: [each for each in messages if each["kind"] == kind] for kind in _KINDS}
    old, new = (messages[0][when]["model"] for when in ("before", "after"))
    say(f"\nThe gate {'promoted' if result['promoted'] else 'refused'} the candidate.")
    for reason in result["reasons"]:
        say(f"  {reason}")
    say(f"X-Hauberk-Model: {old} before, {new} after, with no restart.")

    say("\nThe first few of each kind. A score of 5 or more is spam.")
    print_table(
        ("Sent", "Subject", "Before", "After"),
        [_row(each) for own in by_kind.values() for each in own[:_SHOWN]],
    )
    say("\nFlagged as spam, of all that were sent:")
    print_table(
        ("Sent", "Before", "After"),
        [(kind, _flagged(own, "before"), _flagged(own, "after")) for kind, own in by_kind.items()],
    )
    say("\nThose disguises were made against the plain model. The gate attacked each model afresh,")
    say("on mail and SMS. Caught spam that got through:")
    print_table(
        ("Attack", "Before", "After"),
        [
            (each["name"], *("{count} of {total}".format(**each[w]) for w in ("before", "after")))
            for each in result["attacks"]
        ],
    )
    say(f"\nReport: {result['report']}")


def _row(message: Data) -> tuple[str, ...]:
    from rich.text import Text

    subject = Text(message["subject"])
    subject.truncate(_SUBJECT_WIDTH, overflow="ellipsis")
    stamps = (message["before"], message["after"])
    return (
        f"spam + {message['disguise']}" if message["disguise"] else message["kind"],
        subject.plain,
        *(f"{each['score']:5.1f} {'SPAM' if each['spam'] else 'pass'}" for each in stamps),
    )


def _flagged(messages: Sequence[Data], when: str) -> str:
    return f"{sum(each[when]['spam'] for each in messages)} of {len(messages)}"
