"""`hauberk quarantine`: the hold."""

from dataclasses import asdict
from typing import Annotated

import typer

from gateway.errors import HauberkError
from gateway.reading_apart import read_apart
from hauberk.admin import quarantine
from hauberk.cli.acting import Limit, checked, report, report_rows, shell_user
from hauberk.cli.common import Config, Json, State, command_group, open_site, printable

app = command_group("List, read, release and delete held mail.")

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="From `hauberk quarantine list`.")]


@app.command("list")
def list_(
    text: Annotated[str, typer.Argument(help="Part of a sender, recipient or subject.")] = "",
    undelivered: Annotated[
        bool, typer.Option("--undelivered", help="List what awaits delivery instead.")
    ] = False,
    limit: Limit = 50,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List quarantined copies, newest first."""
    shelf = "undelivered" if undelivered else "quarantined"
    wanted = checked(quarantine.Filter, shelf=shelf, text=text, limit=limit)
    with open_site(config, state) as site:
        found = quarantine.listing(site, wanted).copies
    report_rows(
        found,
        ("Id", "Held", "From", "To", "Score", "Last reply" if undelivered else "Subject"),
        lambda each: (
            *(each.id, each.created, each.sender, each.recipient, each.score),
            each.reply if undelivered else each.subject[:60],
        ),
        as_json,
        "Nothing is held." if not text else "Nothing matches.",
    )


@app.command()
def show(
    copy_id: Annotated[str, typer.Argument(metavar="ID")],
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Show a held message as text."""
    with open_site(config, state) as site:
        copy = quarantine.find(site, copy_id)
        text = read_apart(site.reader, *quarantine.content(site, copy_id)).text
    head = printable(f"From {copy.sender} to {copy.recipient}: {copy.state} {copy.reply}".rstrip())
    report({**asdict(copy), "text": text}, f"{head}\n\n" + "\n".join(text.splitlines()), as_json)


@app.command()
def release(
    ids: Ids,
    learn: Annotated[bool, typer.Option("--learn", help="Also label them ham.")] = False,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Have `hauberk serve` deliver these copies, once."""
    with open_site(config, state) as site:
        _report("Released", quarantine.release(site, shell_user(), ids, as_ham=learn), as_json)


@app.command()
def delete(
    ids: Ids,
    learn: Annotated[bool, typer.Option("--learn", help="Also label them spam.")] = False,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Delete these copies for good."""
    with open_site(config, state) as site:
        _report("Deleted", quarantine.delete(site, shell_user(), ids, as_spam=learn), as_json)


@app.command()
def digest(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Send the recipients' digests now."""
    from hauberk.admin.digest import send

    with open_site(config, state) as site:
        sent = send(site, shell_user())
    report({"sent": sent}, f"Digests queued: {sent:,}.", as_json)


def _report(verb: str, handled: quarantine.Handled, as_json: bool) -> None:
    report(handled, f"{verb}: {len(handled.done):,}. Learned: {handled.learned:,}.", as_json)
    if handled.skipped:
        raise HauberkError(f"unknown, or dealt with already: {' '.join(handled.skipped)}")
