"""What every study's command shares: its data, its folder and what it prints."""

from collections.abc import Callable
from functools import partial
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.errors import HauberkError
from hauberk.cli.common import (
    Config,
    Encoding,
    Json,
    State,
    open_site,
    print_json,
    print_table,
    say,
    status,
)

if TYPE_CHECKING:
    from gateway.message import Channel
    from hardening.studies.findings import Findings
    from hardening.studies.run import Run
    from hauberk.site import Site
    from training.examples import Example

Data = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PATH]...",
        help="Tables, TREC indexes or folders with ham/ and spam/.",
        show_default="a stored corpus",
    ),
]
Corpus = Annotated[str, typer.Option(metavar="NAME", help="The stored corpus, without a PATH.")]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder for the report and the checkpoints.",
        show_default="studies/STUDY in the state folder",
    ),
]
Quick = Annotated[bool, typer.Option("--quick", help="A small form, to see that it runs.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Delete the checkpoints and start again.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Decides splits and samples.")]
Study = Callable[["Run"], "Findings"]


def add_study(
    app: typer.Typer,
    name: str,
    prepare: Callable[..., Study],
    corpus: str,
    channel: "Channel | None" = None,
) -> None:
    """The command takes the options of `prepare`, and then those that all studies share."""
    own = signature(prepare).parameters
    run = partial(_run, name, channel, corpus=corpus)
    shared = [each for each in signature(run).parameters.values() if each.name != "study"]

    def command(**given: Any) -> None:
        run(prepare(**{each: given.pop(each) for each in own}), **given)

    command.__signature__ = Signature([*own.values(), *shared])  # type: ignore[attr-defined]
    app.command(name, help=prepare.__doc__)(command)


def _run(
    name: str,
    channel: "Channel | None",
    study: Study,
    *,
    paths: Data = None,
    corpus: Corpus,
    out: Out = None,
    quick: Quick = False,
    fresh: Fresh = False,
    seed: Seed = 0,
    encoding: Encoding = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    from hardening.studies.report import write_report
    from hardening.studies.run import Run
    from training.dataset import examples_from_paths

    with open_site(config, state) as site, status("Reading the messages") as progress:
        folder = out or site.state / "studies" / (f"{name}-quick" if quick else name)
        folder.mkdir(parents=True, exist_ok=True)
        if paths:
            examples = examples_from_paths(site.reader, paths, channel=channel, encoding=encoding)
        else:
            examples = _stored(site, corpus)
        if len({each.spam for each in examples}) < 2:
            raise HauberkError("a study needs both ham and spam")
        run = Run(examples, site.reader, folder, quick, seed, progress)
        if fresh:
            run.forget()
        run.check_resumable()
        findings = study(run)
        data = write_report(name, run, findings)
    if as_json:
        return print_json(data)
    say(findings.summary + "\n")
    verdicts = {True: " (met)", False: " (missed)", None: ""}
    print_table(
        ("Figure", "Published", "Ours", "Target"),
        [(c.what, c.published, c.ours, c.target + verdicts[c.met]) for c in findings.comparisons],
    )
    return say(f"\nReport: {data['report']}")


def _stored(site: "Site", corpus: str) -> "list[Example]":
    from training.corpora import PUBLIC_CORPORA
    from training.dataset import stored_examples

    if examples := stored_examples(site.database, site.reader, [corpus]):
        return examples
    store = f"fetch {corpus}" if corpus in PUBLIC_CORPORA else f"add --name {corpus} PATH"
    raise HauberkError(
        f"no corpus called {corpus!r} is stored: give a PATH, or run `hauberk corpus {store}`"
    )
