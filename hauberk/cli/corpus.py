"""`hauberk corpus`: labelled data sets."""

from typing import Annotated

import typer

from hauberk.admin.corpora import add_corpus, fetch_corpus, list_corpora
from hauberk.admin.labels import note_learned, undo_batch
from hauberk.cli.acting import shell_user
from hauberk.cli.common import (
    Config,
    Encoding,
    Ham,
    Json,
    Spam,
    State,
    command_group,
    note,
    open_site,
    print_json,
    print_table,
    say,
    status,
)
from hauberk.cli.learn import show_learned
from training.corpora import PUBLIC_CORPORA, public_corpus
from training.sources import Reading

app = command_group("List, add, fetch and remove labelled data sets.")


@app.command("list")
def list_(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """List the stored sets and batches of labels, and the public sets that can be fetched."""
    with open_site(config, state) as site:
        corpora = list_corpora(site)
    if as_json:
        print_json(corpora)
        return
    if corpora["stored"]:
        keys = ("name", "via", "channel", "ham", "spam")
        rows = [[*map(each.get, keys), each["created"].date()] for each in corpora["stored"]]
        print_table(("Stored", "From", "Channel", "Ham", "Spam", "Added"), rows)
    else:
        say("No labelled messages are stored.")
    say()
    rows = [[each["name"], each["about"]] for each in corpora["public"]]
    print_table(("Can be fetched", "What it is"), rows)


@app.command()
def add(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="CSV or TSV files, folders with ham/ and spam/ in them, or TREC indexes.",
        ),
    ] = None,
    ham: Ham = None,
    spam: Spam = None,
    name: Annotated[str | None, typer.Option(show_default="from the first path")] = None,
    sms: Annotated[
        bool | None,
        typer.Option(
            "--sms/--mail",
            help="What the messages are.",
            show_default="mail, but SMS for a table of short texts with no subject",
        ),
    ] = None,
    encoding: Encoding = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Store a labelled data set for training."""
    reading = Reading(None if sms is None else "sms" if sms else "mail", encoding)
    with open_site(config, state) as site, status("Reading") as progress:
        result = add_corpus(
            site, reading, paths or (), ham or (), spam or (), name=name, progress=progress
        )
        note_learned(site, shell_user(), result)
    show_learned(result, as_json)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(PUBLIC_CORPORA)}.")],
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A folder on the web that holds the same archives."),
    ] = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Download a public data set from its makers, and store it."""
    corpus = public_corpus(name)
    note(f"{corpus.about}\nMade by: {corpus.makers}\nHome: {corpus.home}\nTerms: {corpus.terms}")
    with open_site(config, state) as site, status(f"Downloading {name}") as progress:
        result = fetch_corpus(site, name, mirror, progress)
        note_learned(site, shell_user(), result)
    show_learned(result, as_json)


@app.command()
def remove(name: str, config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Delete a data set or a batch of labels. Models that were trained on it stay as they are."""
    with open_site(config, state) as site:
        removed = undo_batch(site, shell_user(), name)
    if as_json:
        print_json({"name": name, "removed": removed})
    else:
        say(f"Removed {name}, with {removed:,} labels.")
