"""`hauberk attack`: how much caught spam each attack gets past a model. It changes nothing."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from hauberk.cli.common import (
    Config,
    Encoding,
    Json,
    Model,
    Sms,
    State,
    note,
    open_site,
    print_json,
    print_table,
    printable,
    say,
    status,
)

app = typer.Typer()

_SHOWN = 300


@app.command()
def attack(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Spam to attack. Without it, the held-out labels and samples.",
            show_default=False,
        ),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--attack",
            metavar="NAME",
            help="May be repeated.",
            show_default="all that need no extra",
        ),
    ] = None,
    model: Model = None,
    sms: Sms = False,
    word_share: Annotated[
        float | None,
        typer.Option(help="The share of words that may change.", show_default="each attack's own"),
    ] = None,
    queries: Annotated[int, typer.Option(min=0, help="Queries for each message.")] = 2000,
    padding: Annotated[int, typer.Option(min=0, help="Words to add around the body.")] = 300,
    messages: Annotated[
        int, typer.Option(min=1, help="Attack at most this many messages of each channel.")
    ] = 200,
    examples: Annotated[
        int, typer.Option(min=0, help="Show this many evasions for each attack.")
    ] = 0,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes to use.", show_default="hardening.jobs")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="A Dask scheduler to use.", show_default="hardening.scheduler"
        ),
    ] = None,
    list_attacks: Annotated[bool, typer.Option("--list", help="List the attacks.")] = False,
    encoding: Encoding = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Measure a model under attack. Nothing is changed or sent."""
    from gateway.store.models import Registry
    from hardening.attacks import ATTACKS, find_attack, spread_over
    from hauberk.admin import attacking
    from training.sources import Reading

    if list_attacks:
        return _list(as_json)
    chosen = [find_attack(name) for name in names or ()] or [
        each for each in ATTACKS.values() if not each.optional
    ]
    limits: dict[str, Any] = {"queries": queries, "padding": padding}
    limits |= {} if word_share is None else {"word_share": word_share}
    budgets = {each: replace(each.budget, **limits) for each in chosen}
    with open_site(config, state) as site:
        registry, reading = Registry(site.database), Reading("sms" if sms else None, encoding)
        version = registry.load(model) if model else registry.active()
        found, ham = attacking.spam_and_ham(site, paths or (), reading)
    spam = attacking.at_most(found, messages, seed)
    if len(spam) < len(found):
        note(f"Attacking {len(spam):,} of {len(found):,} messages; --messages takes more.")

    usual = site.settings.hardening
    # An optional attack may load a language model into each process.
    jobs = jobs or (1 if any(each.optional for each in chosen) else usual.jobs)
    with spread_over(jobs, scheduler or usual.scheduler), status("Attacking") as progress:
        report = attacking.measure(
            *(version, budgets, spam, ham),
            reader=site.reader,
            seed=seed,
            examples=examples,
            progress=progress,
        )
    return print_json(report) if as_json else _print(report)


def _list(as_json: bool) -> None:
    from hardening.attacks import ATTACKS

    if as_json:
        return print_json({name: each.summary for name, each in ATTACKS.items()})
    return print_table(("Attack", "What it does"), [(n, a.summary) for n, a in ATTACKS.items()])


def _print(report: dict[str, Any]) -> None:
    from training.evaluation import Share

    def cells(evaded: dict[str, Any]) -> tuple[str, Share]:
        return f"{evaded['count']} of {evaded['total']}", Share(evaded["count"], evaded["total"])

    say(f"{report['model']} catches {report['caught']:,} of {report['messages']:,} untouched.")
    rows: list[tuple[object, ...]] = [
        (
            *(row["attack"], row["channel"], *cells(row["evaded"])),
            f"{row['mean_word_share']:.0%} of {row['budget']['word_share']:.0%}",
            f"{row['mean_queries']:.0f} of {row['budget']['queries']}",
        )
        for row in report["attacks"]
    ]
    rows += [("any of them", name, *cells(each), "", "") for name, each in report["any"].items()]
    if rows:
        print_table(("Attack", "Channel", "Through", "Share (95%)", "Words", "Queries"), rows)
    elif not report["not_run"]:
        say("Nothing was attacked: no caught message is of a kind that these attacks apply to.")
    for name, reason in report["not_run"].items():
        say(f"{name} was not run: {reason}")
    for row in report["attacks"]:
        for each in row["examples"]:
            scores = f"{each['before']:.1f} -> {each['after']:.1f}"
            say(f"\n{row['attack']}, {printable(each['id'])}: {scores} {each['note']}".rstrip())
            say(f"    {printable(each['text'][:_SHOWN])}")
