"""The study's results beside the published ones. Each verdict follows from this run's figures."""

from hardening.studies.findings import Comparison, Findings
from hardening.studies.run import Key
from hardening.studies.sms_jsma.sections import sections
from hardening.studies.sms_jsma.setting import Result
from hardening.studies.sms_jsma.verdicts import CELL, family_name, published_cell, verdict, worst_f1

_ROBUST_F1, _CLEAN_F1 = 0.95, 0.99


def write_up(results: Result, options: Key, *, judged: bool) -> Findings:
    """Without `judged`, the run is too small to meet or miss a target."""
    return Findings(
        title="JSMA against an SMS spam filter",
        source="Williams and Anthi, “Adversarial Attacks on SMS Spam Detectors” "
        "(github.com/LowriWilliams/SMS_Adversarial_Machine_Learning)",
        summary=_summary(results, options),
        comparisons=_comparisons(results, options, judged),
        sections=sections(results, options),
        differences=_differences(options),
        results=results,
    )


def _summary(results: Result, options: Key) -> str:
    return (
        f"The published tree scores a weighted F1 of {results['clean']['tree']:.3f}, and "
        f"{published_cell(results, 'tree', options)['f1']:.3f} under the published attack. "
        "Scored against reordered labels, as in their notebook, it gives "
        f"{results['control']['reordered_unattacked']:.3f} with no attack at all. Adversarial "
        f"training takes the chosen network's worst cell from {worst_f1(results, 'plain'):.3f} to "
        f"{worst_f1(results, 'hardened'):.3f}. {verdict(results)}"
    )


def _comparisons(results: Result, options: Key, judged: bool) -> list[Comparison]:
    control, winner = results["control"], results["winner"]["all"]["f1"]
    worst = worst_f1(results, "hardened")
    return [
        Comparison(
            "Word2Vec and tree, clean F1",
            "0.94",
            f"{results['clean']['tree']:.3f}",
            note=f"{results['clean_with_leak']:.3f} with vectors that have seen the test side.",
        ),
        Comparison(
            "Surrogate's accuracy",
            "0.87",
            f"{control['surrogate_accuracy']:.3f}",
            note=f"Always saying ham gives {control['always_ham_accuracy']:.3f}.",
        ),
        Comparison(
            f"F1 at {CELL}", "0.759", f"{published_cell(results, 'tree', options)['f1']:.3f}"
        ),
        Comparison(
            "Control: their scoring, no attack", "", f"{control['reordered_unattacked']:.3f}"
        ),
        Comparison(
            "Adversarially trained, worst cell",
            "",
            f"{worst:.3f}",
            f"{_ROBUST_F1} or more",
            worst >= _ROBUST_F1 if judged else None,
            verdict(results),
        ),
        Comparison(
            "Best family on validation, clean F1",
            "",
            f"{winner:.4f}",
            f"{_CLEAN_F1} or more",
            winner >= _CLEAN_F1 if judged else None,
            f"The family is {family_name(results['families']['scored'][0])}.{_unseen(results)}",
        ),
    ]


def _differences(options: Key) -> list[str]:
    return [
        "The vectors are fitted on the training side only, and unknown words are skipped. "
        "They fit them on every message.",
        "The split is seeded and keeps the share of spam. As in theirs, near-duplicates may fall "
        "on both sides.",
        "The surrogate has standardised inputs, 20 epochs and no dropout. Theirs had one epoch at "
        "a learning rate of 0.1.",
        "JSMA is Hauberk's, with CleverHans's rule that a feature moves once.",
        f"The tree's vectors have {options['published_epochs']} epochs. Those for "
        f"the next steps have {options['epochs']}.",
        "The BERT families are not among the candidates.",
        "The default family was designed on data that includes the SMS Spam Collection, which "
        "favours it there, although it is fitted afresh on this run's training side.",
    ]


def _unseen(results: Result) -> str:
    unseen = results["winner"]["without_duplicates"]
    if not unseen["messages"]:
        return ""
    return (
        f" On the {unseen['messages']:,} test messages with no near-duplicate in training, "
        f"its F1 is {unseen['f1']:.4f}."
    )
