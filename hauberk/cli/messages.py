"""`hauberk messages`: where mail went, and why."""

from typing import Annotated, Literal

import typer

from hauberk.admin import messages
from hauberk.cli.acting import Limit, checked, report, report_rows, shell_user
from hauberk.cli.common import Config, Json, State, command_group, open_site, printable

app = command_group("Search the history, and correct a verdict.")

Id = Annotated[str, typer.Argument(metavar="ID", help="From `hauberk messages search`.")]


@app.command()
def search(
    sender: Annotated[str, typer.Option(help="An address, or part of one.")] = "",
    recipient: Annotated[str, typer.Option(help="An address, or part of one.")] = "",
    subject: Annotated[str, typer.Option(help="Part of the subject.")] = "",
    message_id: Annotated[str, typer.Option(help="A Message-ID, or Hauberk's own id.")] = "",
    verdict: Annotated[str, typer.Option(help="spam, ham, or an action such as tag.")] = "",
    status: Annotated[str, typer.Option(help="Such as delivered or deferred.")] = "",
    channel: Annotated[str, typer.Option(help="mail or sms.")] = "",
    limit: Limit = 50,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List matching messages, newest first."""
    texts = {"sender": sender, "recipient": recipient, "subject": subject, "message_id": message_id}
    kinds = {"verdict": verdict, "status": status, "channel": channel}
    wanted = checked(messages.Search, limit=limit, **texts, **kinds)
    with open_site(config, state) as site:
        found = messages.search(site, wanted).messages
    report_rows(
        found,
        ("Id", "Time", "From", "To", "Score", "Status", "Subject"),
        lambda each: (
            *(each.id, each.time, each.author or each.sender, next(iter(each.recipients), "")),
            *(each.score, each.status, each.subject[:60]),
        ),
        as_json,
        "No message matches.",
    )


@app.command()
def show(entry_id: Id, config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Show one message's path, the next hop's reply and the evidence."""
    with open_site(config, state) as site:
        story = messages.story(site, entry_id)
    entry = story.message
    score = "none" if entry.score is None else f"{entry.score:.2f} by {entry.model}"
    lines = [
        f"Arrived: {entry.time.astimezone():%Y-%m-%d %H:%M:%S} by {entry.door} {entry.client}",
        f"From: {entry.author} (envelope: {entry.sender or 'none'})",
        *(f"To: {to} ({action})" for to, action in entry.recipients.items()),
        f"Subject: {entry.subject}",
        f"Message-ID: {entry.message_id}",
        f"Score: {score} {entry.reason}",
        *(f"  {weight:+6.2f}  {kind}  {text}" for kind, text, weight in entry.evidence),
        f"Status: {entry.status} {entry.reply}",
        *(f"Held copy: {each.id} for {each.recipient}, {each.state}" for each in story.copies),
    ]
    report(story, "\n".join(printable(line.rstrip()) for line in lines), as_json)


@app.command()
def label(
    entry_id: Id,
    kind: Annotated[Literal["ham", "spam"], typer.Argument()],
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Learn a message whose body was kept."""
    with open_site(config, state) as site:
        change = messages.correct(site, shell_user(), entry_id, kind == "spam")
    report({"change": change}, f"It is labelled {kind}.", as_json)
