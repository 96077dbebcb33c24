"""What every study's command shares: its options, its folder and what it prints."""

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
    Ham,
    Json,
    Sms,
    Spam,
    State,
    open_site,
    print_json,
    print_table,
    say,
    status,
)
from hauberk.cli.study.data import Source

if TYPE_CHECKING:
    from gateway.message import Channel
    from hardening.studies.findings import Findings
    from hardening.studies.run import Run

Data = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PATH]...",
        help="Tables, TREC indexes or folders with ham/ and spam/.",
        show_default="a stored corpus",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder for the report and the checkpoints.",
        show_default="studies/STUDY or STUDY-quick in the state folder",
    ),
]
Quick = Annotated[bool, typer.Option("--quick", help="A small form, to see that it runs.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Delete the checkpoints and start again.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seeds samples, fits and attacks.")]
Study = Callable[["Run"], "Findings"]


def sized(help_text: str, default: object, **limits: Any) -> Any:
    """An option that, left unset, takes the default of the full or of the quick form."""
    return typer.Option(help=help_text, show_default=str(default), **limits)


def only_given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def add_study(
    app: typer.Typer,
    name: str,
    prepare: Callable[..., Study],
    usual_corpus: str,
    channel: "Channel | None" = None,
) -> None:
    """The command takes the options of `prepare`, and those that all studies share."""
    corpus = Annotated[
        str | None, sized("The stored corpus, in place of files.", usual_corpus, metavar="NAME")
    ]
    own = signature(prepare).parameters
    run = partial(_run, name, usual_corpus, channel)
    shared = {key: each for key, each in signature(run).parameters.items() if key != "study"}
    shared["corpus"] = shared["corpus"].replace(annotation=corpus)
    if channel:
        del shared["sms"]

    def command(**given: Any) -> None:
        run(prepare(**{key: given[key] for key in own}), **{key: given[key] for key in shared})

    options = [*(each for key, each in own.items() if key not in shared), *shared.values()]
    command.__signature__ = Signature(options)  # type: ignore[attr-defined]
    app.command(name, help=prepare.__doc__)(command)


def _run(
    name: str,
    usual_corpus: str,
    channel: "Channel | None",
    study: Study,
    *,
    paths: Data = None,
    ham: Ham = None,
    spam: Spam = None,
    sms: Sms = False,
    corpus: str | None = None,
    out: Out = None,
    quick: Quick = False,
    fresh: Fresh = False,
    seed: Seed = 0,
    encoding: Encoding = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    source = Source(paths or (), ham or (), spam or (), corpus, "sms" if sms else channel, encoding)
    if sms and not source.names_text():
        raise HauberkError("--sms is for tables and text files, and none is given")
    from hardening.studies.report import write_report
    from hardening.studies.run import Run

    with open_site(config, state) as site, status("Reading the messages") as progress:
        folder = out or site.state / "studies" / (f"{name}-quick" if quick else name)
        folder.mkdir(parents=True, exist_ok=True)
        run = Run(source.examples(site, usual_corpus), site.reader, folder, quick, seed, progress)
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
