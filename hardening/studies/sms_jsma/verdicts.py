"""What the results come to, for the summary and the sections alike."""

from scipy.stats import fisher_exact

from hardening.studies.run import Key
from hardening.studies.sms_jsma.setting import PUBLISHED_GAMMA, PUBLISHED_THETA, Result

_MOSTLY, _SIGNIFICANCE = 0.9, 0.05
CELL = f"gamma {PUBLISHED_GAMMA}, theta {PUBLISHED_THETA}"


def verdict(results: Result) -> str:
    if worst_f1(results, "hardened") <= worst_f1(results, "plain"):
        return "It gains nothing."
    attacks = [results["text_attack"][name] for name in ("plain", "hardened")]
    before, after = map(evasion, attacks)
    counts = [(each["evaded"], each["caught"] - each["evaded"]) for each in attacks]
    figures = f"real edits get {after:.0%} of caught spam through, against {before:.0%} before"
    if fisher_exact(counts, alternative="greater").pvalue < _SIGNIFICANCE:
        return f"Some of that gain carries over to text: {figures}."
    if results["learned"]["attacked_impossible"] >= _MOSTLY:
        return f"That gain comes only from spotting impossible vectors: {figures}."
    return f"No significant gain shows on text: {figures}."


def published_cell(results: Result, name: str, options: Key) -> Result:
    theta, gamma = map(options["grid"].index, (PUBLISHED_THETA, PUBLISHED_GAMMA))
    cell: Result = results["maps"][name][theta][gamma]
    return cell


def worst_f1(results: Result, name: str) -> float:
    return float(min(cell["f1"] for column in results["maps"][name] for cell in column))


def evasion(attack: Result) -> float:
    return float(attack["evaded"] / max(attack["caught"], 1))


def family_name(scored: Result) -> str:
    return f"{scored['family']} in its {'hardened' if scored['hardened'] else 'plain'} form"
