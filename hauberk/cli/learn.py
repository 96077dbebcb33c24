"""`hauberk learn`: store labelled messages."""

from typing import Annotated, Any

import typer

from gateway.errors import HauberkError
from hauberk.admin.labels import note_learned
from hauberk.admin.teaching import teach
from hauberk.cli.acting import shell_user
from hauberk.cli.common import (
    Config,
    Encoding,
    Ham,
    Json,
    Sms,
    Spam,
    State,
    note,
    open_site,
    print_json,
    say,
    status,
)
from training.sources import Reading, labelled_messages

app = typer.Typer()


@app.command()
def learn(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Labelled tables, or ham/ and spam/ folders."),
    ] = None,
    ham: Ham = None,
    spam: Spam = None,
    sms: Sms = False,
    user: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS", help="The user who gave the labels.", show_default="the admin"
        ),
    ] = "",
    corrections: Annotated[
        bool,
        typer.Option("--corrections", help="These were picked out as the filter's mistakes."),
    ] = False,
    include_tagged: Annotated[
        bool,
        typer.Option("--include-tagged", help="Someone has checked the spam that Hauberk tagged."),
    ] = False,
    encoding: Encoding = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Learn from .eml files, folders, Maildirs, mboxes or -. With --sms, each line is a message."""
    if not (paths or ham or spam):
        raise HauberkError("name some messages with --ham PATH or --spam PATH")
    reading = Reading("sms" if sms else None, encoding)
    found = labelled_messages(reading, paths or (), ham or (), spam or ())
    with open_site(config, state) as site, status("Reading") as progress:
        result = teach(
            site,
            found,
            reading,
            via="learn",
            reporter=user,
            corrections=corrections,
            include_tagged=include_tagged,
            progress=progress,
        )
        note_learned(site, shell_user(), result)
    show_learned(result, as_json)


def show_learned(result: dict[str, Any], as_json: bool) -> None:
    if result["looks_swapped"]:
        note(
            "Most of these labels contradict the model, so they wait for the gate. If ham and spam "
            f"were swapped, undo them with `hauberk corpus remove {result['batch']}`."
        )
    if as_json:
        print_json(result)
        return
    kind = "SMS" if result["channel"] == "sms" else "mail"
    batch = f" in {result['batch']}" if result["ham"] or result["spam"] else ""
    say(f"Learned {result['ham']:,} ham and {result['spam']:,} spam as {kind}{batch}.")
    for key, title in (
        ("corrections", "Corrections"),
        ("replaced", "Earlier labels replaced"),
        ("unchanged", "Known already"),
    ):
        if result[key]:
            say(f"{title}: {result[key]:,}.")
    for reason, count in result["skipped"].items():
        say(f"Skipped {count:,}: {reason}.")
