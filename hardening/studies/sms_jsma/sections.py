"""The report's charts and tables."""

from statistics import mean, stdev

from hardening.studies.findings import Chart, Section, Table
from hardening.studies.run import Key
from hardening.studies.sms_jsma.charts import heat_maps
from hardening.studies.sms_jsma.setting import Result
from hardening.studies.sms_jsma.verdicts import (
    CELL,
    evasion,
    family_name,
    published_cell,
    verdict,
)

_NAMES = {
    "tree": "Tree, attack stops when the surrogate is fooled",
    "tree_asked": "Tree, attack goes on until the tree is fooled",
    "plain": "Chosen network, white-box",
    "hardened": "Adversarially trained network, white-box",
}


def sections(results: Result, options: Key) -> list[Section]:
    maps = Chart(
        "heat-maps",
        "Weighted F1 under JSMA",
        "Only the test side's spam is attacked, afresh for each classifier. Gamma is the share of "
        "the coordinates that may move, and theta is how far each moves.",
        lambda: heat_maps({_NAMES[n]: m for n, m in results["maps"].items()}, options["grid"]),
        wide=True,
    )
    return [
        Section("The true heat maps", charts=[maps], tables=[_attacks(results, options)]),
        _control(results),
        _choice(results),
        _learned(results),
        _real_text(results),
    ]


def _attacks(results: Result, options: Key) -> Table:
    rows = [
        (
            title,
            f"{results['clean'][name]:.3f}",
            f"{cell['f1']:.3f}",
            f"{cell['evaded']:.0%}",
            f"{cell['attacker_fooled']:.0%}",
            f"{cell['features_moved']:.0f}",
        )
        for name, title in _NAMES.items()
        for cell in [published_cell(results, name, options)]
    ]
    return Table(
        f"At {CELL}",
        ("", "Clean F1", "Attacked F1", "Caught spam through", "Network fooled", "Features moved"),
        rows,
        f"{results['test']:,} test messages, of which {results['test_spam']:,} are spam.",
    )


def _control(results: Result) -> Section:
    control = results["control"]
    low, middle, high = control["shuffled"]
    rows = [
        ("Their scoring, with the attack", f"{control['reordered_attacked']:.3f}"),
        ("Their scoring, with no attack", f"{control['reordered_unattacked']:.3f}"),
        ("Labels shuffled at random (95% range)", f"{middle:.3f} ({low:.3f} to {high:.3f})"),
        ("Correct scoring, if every spam got through", f"{control['all_spam_evades']:.3f}"),
    ]
    text = (
        "Their notebook puts the test side's ham first and the attacked spam after it, and then "
        "scores the predictions against the labels in their original order. That is as good as "
        "shuffling the labels. The last row is the lowest that any attack on the spam could give."
    )
    return Section("Where 0.759 comes from", [text], tables=[Table("The tree", ("", "F1"), rows)])


def _choice(results: Result) -> Section:
    ranked = sorted(results["classifiers"].items(), key=lambda each: -mean(each[1]))
    families, whole = results["families"], results["winner"]["all"]
    paragraphs = [
        f"Adversarial training goes on with “{results['chosen']}”, the best of the classifiers "
        "whose exact gradient the attack can use.",
        f"The winning family, {family_name(families['scored'][0])}, misses {whole['missed']} "
        f"spam and junks {whole['junked']} ham on the test side.",
        *(f"{name} was not run: {reason}." for name, reason in families["not_run"].items()),
    ]
    tables = [
        Table(
            "Classifiers over Word2Vec",
            ("", "F1", "Spread over folds"),
            [(name, f"{mean(each):.3f}", f"{stdev(each):.3f}") for name, each in ranked],
            "The vectors are fitted afresh in each fold.",
        ),
        Table(
            "Families",
            ("", "F1"),
            [(family_name(each), f"{each['f1']:.4f}") for each in families["scored"]],
            "Each at its best threshold. The hardened form folds text, but here sees no attacks.",
        ),
    ]
    return Section("Choosing by cross-validation", paragraphs, tables=tables)


def _learned(results: Result) -> Section:
    found = results["learned"]
    rows = [
        ("Attacked vectors that are impossible", f"{found['attacked_impossible']:.1%}"),
        (
            "Worst F1 of the plain network if it just flags impossible vectors",
            f"{found['detector_worst_f1']:.3f}",
        ),
        ("Ham that the trained network flags", f"{found['ham_flagged']:.1%}"),
        ("The same ham with the attack's changes added", f"{found['changed_ham_flagged']:.1%}"),
        (
            f"The trained network's F1 at theta {found['negative_theta']}, which it never met",
            f"{found['negative_theta_f1']:.3f}",
        ),
    ]
    text = (
        "Word vectors lie close to a few directions, and a mean is never further from those than "
        "its words are. A vector further off than every word is impossible: no text gives it."
    )
    table = Table("Checks", ("", "Result"), rows)
    return Section("What adversarial training learned", [text, verdict(results)], tables=[table])


def _real_text(results: Result) -> Section:
    survival = Table(
        "Vector attacks written as text",
        ("", "Vectors that got through", "Their texts", "Random edits"),
        [(_NAMES[name], *map(str, each.values())) for name, each in results["survival"].items()],
        f"At {CELL}. Words are added or dropped, up to 30% of the message, to come as near as "
        "they can to the attacked vector. The last column makes as many edits at random.",
    )
    names = ("Tree", "Chosen network", "Adversarially trained network")
    edits = Table(
        "JSMA on the words themselves",
        ("", "Caught", "Got through", "Share"),
        [
            (name, str(each["caught"]), str(each["evaded"]), f"{evasion(each):.0%}")
            for name, each in zip(
                (*names, family_name(results["families"]["scored"][0])),
                results["text_attack"].values(),
                strict=True,
            )
        ],
        "Hauberk's own attack, which may misspell or add 30% of the words. The two networks are "
        "compared at equal false positives; the others are at their own thresholds.",
    )
    return Section("As real text", tables=[survival, edits])
