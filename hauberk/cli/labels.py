"""`hauberk labels`: what was learned from whom, and taking it back."""

from dataclasses import astuple
from typing import Annotated, Literal

import typer

from gateway.errors import HauberkError
from hauberk.admin import labels
from hauberk.cli.acting import Limit, checked, report, report_rows, shell_user
from hauberk.cli.common import Config, Json, State, command_group, open_site

app = command_group("Review, reverse and undo labels.")

Batch = Annotated[str, typer.Option(metavar="NAME", help="A batch from `hauberk labels sources`.")]
_IDS = typer.Argument(metavar="ID...", min=1, max=2**31 - 1, help="From `hauberk labels list`.")


@app.command("list")
def list_(
    text: Annotated[str, typer.Argument(help="Part of a sender or a subject.")] = "",
    user: Annotated[str, typer.Option(metavar="ADDRESS", help='Who gave them, or "admin".')] = "",
    batch: Batch = "",
    doubtful: Annotated[
        bool, typer.Option("--doubtful", help="Only what looked wrong to the last hardening run.")
    ] = False,
    limit: Limit = 50,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List the labels that stand, newest first."""
    wanted = checked(
        labels.Filter, text=text, reporter=user, batch=batch, doubtful=doubtful, limit=limit
    )
    with open_site(config, state) as site:
        found = labels.listing(site, wanted).labels
    report_rows(
        found,
        ("Id", "Learned", "Label", "From whom", "Batch", "Subject"),
        lambda each: (
            *(each.id, each.created, "spam" if each.spam else "ham"),
            *(each.reporter or labels.ADMIN_NAME, each.batch, each.subject[:60]),
        ),
        as_json,
        "No label matches.",
    )


@app.command()
def sources(
    by: Annotated[Literal["batch", "reporter"], typer.Option(help="What to count by.")] = "batch",
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Count the labels in each batch, or from each reporter."""
    with open_site(config, state) as site:
        found = labels.sources(site, by)
    headings = (by.capitalize(), "Ham", "Spam", "Corrections", "Latest")
    report_rows(found, headings, astuple, as_json, "There are no labels yet.")


@app.command()
def undo(
    ids: Annotated[list[int] | None, _IDS] = None,
    batch: Batch = "",
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Delete some labels, or a whole batch. Those that they replaced stand again."""
    if bool(ids) == bool(batch):
        raise HauberkError("give either the ids of labels or --batch NAME")
    with open_site(config, state) as site:
        user = shell_user()
        undone = labels.undo(site, user, ids) if ids else labels.undo_batch(site, user, batch)
    report({"undone": undone}, f"Labels undone: {undone:,}.", as_json)


@app.command()
def reverse(
    ids: Annotated[list[int], _IDS],
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Give these labels' messages the opposite label."""
    with open_site(config, state) as site:
        count = labels.reverse(site, shell_user(), ids)
    report({"reversed": count}, f"Labels reversed: {count:,}.", as_json)
