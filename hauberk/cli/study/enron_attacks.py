"""`hauberk study enron-attacks`."""

from functools import partial
from typing import Annotated

from hardening.studies.enron_attacks.options import ATTACKERS, VICTIMS, Options
from hauberk.cli.study.running import Study, only_given, sized


def _names(given: list[str], titles: dict[str, str]) -> tuple[str, ...]:
    """The report's titles will do as well."""
    by_title = {title.lower(): name for name, title in titles.items()}
    return tuple(dict.fromkeys(by_title.get(each.lower(), each) for each in given))


def enron_attacks(
    quick: bool,
    victim: Annotated[
        list[str] | None, sized("A column. May be repeated.", "all six", metavar="FAMILY")
    ] = None,
    attack: Annotated[
        list[str] | None, sized("A row. May be repeated.", "all", metavar="NAME")
    ] = None,
    bert: Annotated[
        str | None, sized("The victim BERT, by name or folder.", Options.bert, metavar="NAME")
    ] = None,
    examples: Annotated[int | None, sized("Mails in a cell.", Options.examples, min=1)] = None,
    cell_seconds: Annotated[
        float | None, sized("A cell's cap of CPU time.", Options.cell_seconds, min=0, max=86_400)
    ] = None,
    longest: Annotated[
        int | None, sized("Words in a mail of the matrix.", Options.longest, min=10)
    ] = None,
    epochs: Annotated[
        int | None, sized("Of adversarial training; 0 for none.", Options.epochs, min=0)
    ] = None,
    epoch_share: Annotated[
        float | None, sized("The share of training mail that an epoch attacks.", "all")
    ] = None,
    tested: Annotated[
        int | None, sized("Test mails attacked on the whole corpus.", Options.tested, min=1)
    ] = None,
    longest_tested: Annotated[
        int | None, sized("Words in one of those.", Options.longest_tested, min=10)
    ] = None,
    jobs: Annotated[
        int | None, sized("Processes that attack in training.", "a core each, up to 4", min=1)
    ] = None,
) -> Study:
    """OpenAttack's attackers against six classifiers, then adversarial training."""
    given = only_given(
        victims=victim and _names(victim, VICTIMS),
        attackers=attack and _names(attack, ATTACKERS),
        bert=bert,
        examples=examples,
        cell_seconds=cell_seconds,
        longest=longest,
        epochs=epochs,
        epoch_share=epoch_share,
        tested=tested,
        longest_tested=longest_tested,
        jobs=jobs,
    )
    options = Options.asked(quick, **given)
    from hardening.studies.enron_attacks.study import study

    return partial(study, options=options)
