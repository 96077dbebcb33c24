"""What an attack on one message costs, by the message's length and beside OpenAttack."""

import gc
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice, pairwise
from multiprocessing import get_context
from statistics import fmean
from typing import NamedTuple

from benchmarks.markdown import table
from benchmarks.speed.bench import Bench
from benchmarks.speed.commands import growth
from benchmarks.speed.meter import against
from benchmarks.speed.stages import stopwatches
from gateway.message import Reader
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.starter import load_starter
from hardening.attacks import ATTACKS, Attack, NotRun, run_attack
from hardening.attacks.edits.neighbours import vectors
from hardening.attacks.words import word_spans
from training.examples import Example
from training.reference import read_split

_WORDS = 200
_READER = Reader()
_VICTIM = {
    "whole": "gateway.scoring.version.Version.scores",
    "batch": "gateway.scoring.window_model.WindowModel.margins_of_bodies",
}
_OUT_OF_REACH = -99.0  # as a threshold


class _Result(NamedTuple):
    ms: float
    victim_ms: float
    queries: float
    evaded: int

    def __str__(self) -> str:
        return f"{self.ms:.1f} ms, {self.queries:.0f} queries"


class _Range:
    """One victim, and caught spam of any length."""

    def __init__(self, bench: Bench) -> None:
        self._victim = load_starter()
        known = {
            "en": read_split(bench.corpora, "spamassassin", "train", _READER),
            "zh": read_split(bench.corpora, "sms-zh", "train", _READER),
        }
        self._ham = [_mail(e.message.text, False) for e in known["zh"] if not e.spam][:400]
        self._ham += [each for each in known["en"] if not each.spam][:1000]
        self._whole = [each for each in known["en"] if each.spam]
        self._spam = {
            tongue: "\n".join(e.message.views[0].text[:3000] for e in examples if e.spam)
            for tongue, examples in known.items()
        }
        self._cuts = {
            tongue: [start for start, _ in word_spans(text)] for tongue, text in self._spam.items()
        }

    def result(
        self, attack: Attack, words: int | None, count: int, threshold: float = SPAM_THRESHOLD
    ) -> _Result:
        """Measured in a forked process, so that no run finds the caches filled by another."""
        targets = self._targets(attack, words, 2 * count)
        with ProcessPoolExecutor(1, get_context("fork")) as apart:
            return apart.submit(_timed, attack.name, self._ham, targets, threshold).result()

    def _targets(self, attack: Attack, words: int | None, count: int) -> list[Example]:
        spam = self._stretches(attack, words) if words else self._whole
        caught = (e for e in spam if self._victim.scores([e.message])[0] >= SPAM_THRESHOLD)
        return list(islice((each for each in caught if attack.applies_to(each.message)), count))

    def _stretches(self, attack: Attack, words: int) -> Iterable[Example]:
        """Real spam, laid end to end and cut to length."""
        tongue = "en" if "en" in attack.languages else "zh"
        text, cuts = self._spam[tongue], self._cuts[tongue][::words]
        return (_mail(text[start:end], True) for start, end in pairwise(cuts))


def _timed(
    name: str, ham: Sequence[Example], targets: Sequence[Example], threshold: float
) -> _Result:
    """Half of the targets load the attack's data, as the start of a campaign does."""
    attack = partial(run_attack, name, load_starter(), reader=_READER, ham=ham, seed=0)
    attack = partial(attack, thresholds={"mail": threshold})
    attack(targets[::2])
    gc.freeze()
    began = time.process_time()
    with stopwatches(_VICTIM) as spent:
        done = attack(targets[1::2])
    totals = 1000 * (time.process_time() - began), 1000 * sum(spent[each] for each in _VICTIM)
    ms, victim_ms = (total / len(done) for total in totals)
    return _Result(ms, victim_ms, fmean(e.queries for e in done), sum(e.evaded for e in done))


def _mail(text: str, spam: bool) -> Example:
    raw = f"From: ann@example.org\nContent-Type: text/plain; charset=utf-8\n\n{text}\n".encode()
    return Example(raw, _READER.read(raw), spam)


def textbugger_table(bench: Bench) -> str:
    shooting, count, rows = _Range(bench), bench.count(40), []
    for name, words in ((f"{_WORDS} words", _WORDS), ("Whole mail of `spamassassin`", None)):
        ours = shooting.result(ATTACKS["textbugger"], words, count)
        try:
            theirs = shooting.result(ATTACKS["openattack-textbugger"], words, count)
        except NotRun as reason:
            return f"TextBugger was not compared with OpenAttack's: {reason}.\n"
        cells = (
            f"{r}, {r.victim_ms:.1f} ms in the victim, {r.evaded} through" for r in (ours, theirs)
        )
        rows.append((name, *cells, *against(theirs.ms, ours.ms, 30)))
    headings = ("Spam", "Hauberk", "OpenAttack", "Peer / Hauberk", "Target", "")
    return table(f"TextBugger on each of {count} spams", headings, rows)


def attacks_table(bench: Bench) -> str:
    shooting, rows = _Range(bench), []
    # Word vectors take a second to load, which each fork would spend anew.
    vectors("en")
    for attack in (each for each in ATTACKS.values() if not each.optional):
        usual, tenfold, usual_in_vain, tenfold_in_vain = (
            shooting.result(attack, words, bench.count(count), threshold)
            for threshold in (SPAM_THRESHOLD, _OUT_OF_REACH)
            for words, count in ((_WORDS, 30), (10 * _WORDS, 5))
        )
        in_vain = f"{tenfold_in_vain.ms / usual_in_vain.ms:.1f}x"
        rows.append((f"`{attack.name}`", usual, tenfold, *growth(usual.ms, tenfold.ms), in_vain))
    sizes = f"{_WORDS} words", f"{10 * _WORDS:,} words"
    headings = ("Attack", *sizes, "Growth", "Target", "", "Growth if neither gets through")
    return table("Ten times the words", headings, rows)
