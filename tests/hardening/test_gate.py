"""Each refusal and each promotion, with real fits and real attacks."""

import time
from dataclasses import replace
from random import Random

import pytest

from gateway.scoring.starter import load_starter
from gateway.scoring.version import Version
from hardening.attacks import Attack
from hardening.attacks.draft import Move
from hardening.audit import audit
from hardening.gate.comparing import compare
from hardening.gate.held_out import HeldOut
from hardening.gate.measuring import Attacker, measure
from hardening.gate.rules import harms
from hardening.gate.trial import try_candidate
from hardening.pace import Pace
from hardening.settings import GateSettings
from tests.support.hardening import (
    HAM_WORDS,
    READER,
    SPAM_WORDS,
    first_run,
    flipped,
    invented_mail,
    invented_pairs,
    labelled,
    rules,
    run,
    samples,
    site_labels,
    site_model,
)
from tests.support.models import keyword_version
from training.fitting import fit_version


def rule_on(candidate, incumbent, anchor=None, attacked=4):
    ham = [each for each in site_labels() if not each.spam and each.side == "training"]
    return try_candidate(
        candidate,
        incumbent,
        anchor or incumbent,
        held_out=HeldOut(site_labels()),
        new_labels=site_labels(),
        attacker=Attacker(READER, ham, seed=0, queries=60),
        settings=GateSettings(attacked_messages=attacked),
        pace=Pace(),
    )


def mistaught(spam):
    """The site's model, after learning that everything is of one class."""
    one_class = [replace(each, spam=spam, correction=True) for each in site_labels()]
    return fit_version(one_class, parent=site_model(), hardened=True)


def mistakes(model, examples):
    scores = model.scores([each.message for each in examples])
    return [each for each, score in zip(examples, scores, strict=True) if (score >= 5) != each.spam]


def test_the_starter_and_a_few_hundred_labels_give_a_promotion():
    assert first_run().passed, first_run().reasons
    unseen = labelled(invented_pairs(200, seed=1))
    assert len(mistakes(site_model(), unseen)) < len(mistakes(load_starter(), unseen))


def test_the_starter_and_fifty_honest_corrections_give_a_promotion():
    starter, random = load_starter(), Random(2)
    mild = SPAM_WORDS[:14] + HAM_WORDS[:4]
    pool = labelled(
        [(invented_mail(random, True, mild), True) for _ in range(400)], correction=True
    )
    missed = mistakes(starter, pool)
    finding = run(missed[:50], starter)
    assert finding.passed, finding.reasons
    assert len(mistakes(finding.attempt.hardened.version, missed[50:])) < len(missed[50:])


def test_a_second_run_on_the_same_labels_is_no_better():
    finding = run(site_labels(), site_model(), anchor=load_starter(), seed=1)
    assert rules(finding) == ["no-better"]
    assert not finding.passed


def test_a_candidate_that_junks_more_good_mail_is_refused():
    ruling = rule_on(mistaught(spam=True), site_model())
    assert not ruling.passed
    assert ruling.reasons[0].text.startswith("It junks more good mail than the active model")


def test_a_candidate_that_catches_less_spam_is_refused():
    ruling = rule_on(mistaught(spam=False), site_model())
    assert not ruling.passed
    assert "catches-less" in rules(ruling)


def test_a_threshold_that_spares_the_guard_set_and_loses_the_sites_spam_is_refused():
    held_out = HeldOut([*site_labels(), *samples()])
    own = [each for each in held_out.examples if each.label_id]
    ham, spam = (
        sorted(site_model().scores([each.message for each in own if each.spam == side]))
        for side in (False, True)
    )

    def flagging_above(points):
        manifest = site_model().manifest
        moved = {
            channel: replace(line, threshold=line.threshold + (points - 5) / line.slope)
            for channel, line in manifest.calibration.items()
        }
        return Version.seal(replace(manifest, calibration=moved), site_model().model)

    eager, shy = flagging_above(ham[-1] + 0.01), flagging_above(spam[2] + 0.01)
    comparisons = compare(held_out, measure(eager, held_out), measure(shy, held_out))
    assert comparisons[0].changes["junked"].is_better(0.005, 0.05)
    [objection] = harms(comparisons, "the active model", GateSettings())
    assert "in your messages: it misses 3 of" in objection.text


def test_a_candidate_that_is_easier_to_evade_is_refused():
    ruling = rule_on(fit_version(site_labels()), site_model(), attacked=20)
    assert not ruling.passed
    assert "easier-to-evade" in rules(ruling)


def test_a_loss_that_the_active_model_shares_is_found_against_the_anchor():
    drifted = mistaught(spam=False)
    ruling = rule_on(drifted, drifted, anchor=site_model())
    assert not ruling.passed
    assert "catches less spam than the anchor model" in ruling.reasons[0].text


@pytest.mark.parametrize("equal", [-10, 8])
def test_each_of_the_two_thresholds_gets_a_search_of_its_own(equal):
    def gives_up_on_distant_aims(trial):
        if trial.threshold == max(5, equal):
            trial.commit([Move(place, "") for place in range(len(trial.draft.words))])

    held_out = HeldOut(site_labels())
    model = measure(keyword_version(dict.fromkeys(SPAM_WORDS, 9.0)), held_out)
    model.equal[:] = equal
    [row] = held_out.targets(1)
    attack = Attack("choosy", "", gives_up_on_distant_aims)
    list(Attacker(READER, (), seed=0, queries=10).try_all([attack], model, held_out, [row]))
    assert model.outcomes["choosy"][row].score_after < 5


class Slow:
    def __init__(self, model):
        self.jacobian, self._margins = model.jacobian, model.margins

    def margins(self, messages):
        # Only whole messages, so that the attacks' many short probes keep this test quick.
        end = time.process_time() + 0.004 * sum(bool(each.subject) for each in messages)
        while time.process_time() < end and len(messages) > 20:
            pass
        return self._margins(messages)


def test_a_candidate_that_is_too_slow_is_refused_however_good():
    slow = Version(replace(site_model().manifest, name="slow"), Slow(site_model().model))
    ruling = rule_on(slow, load_starter(), attacked=1)
    assert not ruling.passed
    assert rules(ruling) == ["too-slow"]


def later_batch(count, **fields):
    return labelled(invented_pairs(count, seed=3), first=1000, source="later", **fields)


def test_a_batch_with_three_in_ten_flipped_is_refused_and_the_flips_are_listed():
    honest = later_batch(100)
    batch = flipped(honest, lambda row: row % 10 < 3)
    finding = run([*site_labels(), *batch], site_model())
    assert rules(finding) == ["flipped-labels"]
    assert "the batch later" in finding.reasons[0].text
    flips = {new.label_id for new, old in zip(batch, honest, strict=True) if new != old}
    listed = {example.label_id for example, _ in finding.audit.suspects}
    assert listed <= flips
    assert len(listed) >= 0.8 * len(flips)


def as_labels(examples):
    return [replace(each, label_id=row) for row, each in enumerate(examples, 1)]


def test_flipped_labels_are_refused_on_a_site_that_has_only_the_starter():
    labels = flipped(as_labels(samples()), lambda row: row % 10 < 3)
    assert rules(run(labels, load_starter())) == ["flipped-labels"]


def test_a_small_flipped_batch_does_not_hide_behind_a_large_honest_one():
    honest = labelled(invented_pairs(600, seed=4), first=2000, source="honest")
    batch = flipped(later_batch(60), lambda row: row % 10 < 3)
    assert rules(run([*site_labels(), *batch, *honest], site_model())) == ["flipped-labels"]


@pytest.mark.parametrize(("count", "correction"), [(200, False), (40, True)])
def test_swapped_ham_and_spam_are_refused_even_if_they_came_as_corrections(count, correction):
    finding = run(flipped(later_batch(count, correction=correction)), site_model())
    assert rules(finding) == ["swapped-labels"]
    assert finding.attempt is None


def test_swapped_corrections_are_refused_by_the_other_labels_where_the_model_is_unsure():
    unsure = keyword_version(dict.fromkeys(SPAM_WORDS, 0.8))
    batch = later_batch(40, correction=True)
    assert not audit(flipped(batch), [], unsure, GateSettings()).objections
    [objection] = audit(flipped(batch), site_labels(), unsure, GateSettings()).objections
    assert objection.rule == "swapped-labels"
    assert not audit(batch, site_labels(), unsure, GateSettings()).objections


@pytest.mark.parametrize("count", [0, 10])
def test_too_few_labels_are_refused_before_any_training(count):
    finding = run(site_labels()[:count], load_starter())
    assert rules(finding) == ["too-little-data"]
    assert finding.attempt is None


def test_copies_of_one_message_count_once():
    copies = [replace(site_labels()[0], label_id=number) for number in range(1, 100)]
    assert rules(run(copies, load_starter())) == ["too-little-data"]


def test_too_little_held_out_data_is_refused():
    finding = run(site_labels(), load_starter(), gate={"min_held_out": 5000})
    assert rules(finding) == ["too-little-data"]
