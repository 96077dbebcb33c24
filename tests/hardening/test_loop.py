from dataclasses import replace
from random import Random

import numpy as np
import pytest

from gateway.scoring.calibration import Calibration
from gateway.scoring.starter import load_starter
from hardening import loop
from hardening.attacks import ATTACKS
from hardening.pace import Pace
from hardening.reporters import cap_reporters
from hardening.settings import HardeningSettings, LoopSettings
from hardening.steadying import balanced, with_replay_only, without_drift
from tests.support.hardening import (
    HAM_WORDS,
    READER,
    SPAM_WORDS,
    invented_mail,
    labelled,
    samples,
    site_labels,
    site_model,
)
from tests.support.models import keyword_version
from training.calibrating import FEWEST_TO_MEASURE
from training.fitting import fit_version

SMALL = LoopSettings(rounds=2, messages=30, queries=40)


def harden(examples=None, **options):
    options = {"parent": site_model(), "settings": SMALL} | options
    return loop.harden(examples or site_labels(), reader=READER, **options)


def test_a_run_repeats_from_its_seed_and_never_reads_the_gate_side():
    first = harden(seed=1).version
    without_gate = [each for each in site_labels() if each.side != "gate"]
    assert harden(without_gate, seed=1).version.name == first.name
    assert harden(seed=2).version.name != first.name


def test_each_round_attacks_the_latest_model_on_training_spam_with_seen_attacks(monkeypatch):
    site_model()  # made now, or its own run would be recorded too
    calls, real = [], loop.run_batches

    def recording(batches, version, **options):
        calls.extend((each.attack.name, version.name, each.examples) for each in batches)
        return real(batches, version, **options)

    monkeypatch.setattr(loop, "run_batches", recording)
    hardened = harden(parent=None)
    english = [each for each in ATTACKS.values() if "en" in each.languages]
    seen = {each.name for each in english if not (each.unseen or each.optional)}
    assert {"jsma", "textbugger"} <= {name for name, _, _ in calls} == seen
    assert len({version for _, version, _ in calls} - {hardened.version.name}) == 2
    assert {(e.side, e.spam) for _, _, batch in calls for e in batch} == {("training", True)}
    assert all(each.ham_copies == each.spam_copies > 0 for each in hardened.rounds)


def test_typos_in_good_mail_do_not_come_to_mean_spam():
    version = harden(settings=LoopSettings(rounds=2, messages=150, queries=40)).version
    ham = [each for each in site_labels() if each.side != "training" and not each.spam]
    scores = version.scores([loop.add_noise(each, 9, READER).message for each in ham])
    assert np.mean(scores >= 5) <= 0.05


def test_a_spent_time_budget_still_gives_a_model_and_says_so():
    steps = []
    hardened = harden(pace=Pace.within(0, lambda _stage, done: steps.append(done)))
    assert hardened.cut_short
    assert len(hardened.rounds) == 1
    assert steps == sorted(steps) != []


def after_nights(reports, nights, **settings):
    """The model after a promotion every night, while the reports arrive a few at a time."""
    # Not the starter's child, for which this invented mail may lie close to the threshold.
    model = anchor = fit_version(site_labels(), hardened=True)
    learned = site_labels()[-1].label_id
    for night in range(1, nights + 1):
        known = [*site_labels(), *reports[: len(reports) * night // nights]]
        capped = cap_reporters(known, anchor, learned, HardeningSettings(**settings))
        model = fit_version(capped, parent=model, hardened=True)
        learned = known[-1].label_id
    return model


def one_senders_mail(seed, spam, count):
    words = (SPAM_WORDS if spam else HAM_WORDS)[:12]
    random = Random(seed)
    return [invented_mail(random, spam, words, "news@one.example.org") for _ in range(count)]


def share_turned(model, spam):
    messages = [READER.read(raw) for raw in one_senders_mail(6, spam, 40)]
    return np.mean((model.scores(messages) >= 5) != spam)


@pytest.mark.parametrize("spam", [True, False], ids=["pass a campaign", "junk a sender"])
def test_one_user_cannot_teach_it_for_everyone_but_a_trusted_one_or_many_can(spam):
    pairs = [(raw, not spam) for raw in one_senders_mail(5, spam, 400)]
    reports = labelled(pairs, first=1000, reporter="eve@example.org")
    assert share_turned(after_nights(reports, 4), spam) == 0
    assert share_turned(after_nights(reports, 1, trusted_reporters=["Eve@example.org"]), spam) > 0.5
    crowd = [replace(each, reporter=f"{each.label_id}@example.org") for each in reports]
    assert share_turned(after_nights(crowd, 1), spam) > 0.5


def test_a_users_labels_share_one_weight_and_stay_out_of_calibration_and_the_gate():
    reports = [replace(each, reporter="eve@example.org") for each in site_labels()]
    capped = cap_reporters(reports, site_model(), 0, HardeningSettings(reporter_weight=2))
    assert 0 < sum(each.weight for each in capped) <= 2 * 2 + 1e-9
    assert all(each.correction for each in capped)


def test_a_channel_without_labels_keeps_its_verdicts():
    texts = [each.message for each in samples() if each.message.channel == "sms"]
    moved = site_model().scores(texts) - load_starter().scores(texts)
    assert np.percentile(abs(moved), 90) < 0.1


def test_the_samples_give_way_to_corrections_but_not_to_a_mailbox_of_labels():
    def replay_weights(labels):
        kept = with_replay_only([*labels, *samples()], load_starter())
        return {each.weight for each in kept if each.model_written}

    assert replay_weights([replace(each, correction=True) for each in site_labels()]) == {0.1}
    assert min(replay_weights(site_labels())) > 1


def test_spam_and_its_copies_weigh_only_what_the_sites_ham_can_answer():
    training = [replace(each, side="training") for each in site_labels()]
    ham, spam = ([each for each in training if each.spam == side] for side in (False, True))
    copies = [replace(each, adversarial=True) for each in spam]

    def spam_weight(examples):
        return sum(each.weight for each in balanced(examples) if each.spam)

    assert spam_weight(spam + ham * 10) == len(spam)
    assert 2 < spam_weight(spam + ham[:10]) < spam_weight(spam + ham) < len(spam)
    assert spam_weight(spam + copies) < 3
    flood = spam * 100
    assert spam_weight(flood + copies * 100 + ham) == pytest.approx(2 * spam_weight(flood + ham))
    assert sum(each.weight for each in balanced(ham)) == pytest.approx(20)
    assert balanced([*spam, *ham, replace(spam[0], correction=True)])[-1].weight == 1


def test_an_attack_takes_no_message_twice_in_a_round_and_none_that_it_cannot_edit():
    spam = [each for each in samples() if each.spam][::8]
    batches = list(loop._share_out(spam, LoopSettings(messages=200)))
    taken = [(attack.name, each.raw) for attack, batch in batches for each in batch]
    assert len(taken) == len(set(taken)) == 200
    assert all(attack.applies_to(each.message) for attack, batch in batches for each in batch)


def test_spam_alone_does_not_teach_that_the_sites_own_servers_mean_spam():
    route = b"Received: from mx.site.example ([192.0.2.7]) by imap.site.example with LMTP\r\n"
    random = Random(7)
    reports = [(route + invented_mail(random, True), True) for _ in range(30)]
    examples = [*labelled(reports, correction=True), *samples()]
    settings = LoopSettings(rounds=1, messages=10, queries=10)
    version = harden(examples, parent=load_starter(), settings=settings).version
    ham = invented_mail(random, False)
    outside, at_the_site = version.scores([READER.read(ham), READER.read(route + ham)])
    assert at_the_site == pytest.approx(outside, abs=0.1)


def validation_ham(has_hive):
    ham = (each for each in site_labels() if not each.spam)
    return [replace(e, side="validation") for e in ham if ("hive" in e.message.text) == has_hive]


@pytest.mark.parametrize(("before", "after"), [(1.0, 4.0), (4.0, 1.0)])
def test_a_kept_threshold_moves_with_the_scores_of_good_mail(before, after):
    parent, ham = keyword_version({"hive": before}), validation_ham(has_hive=True)
    steadied = without_drift(keyword_version({"hive": after}), parent, ham)
    assert steadied.scores([ham[0].message]) == pytest.approx(parent.scores([ham[0].message]))


def test_a_kept_threshold_does_not_fall_while_another_kind_of_good_mail_has_not():
    parent, fallen = keyword_version({"hive": 4.0}), keyword_version({"hive": 1.0})
    unmoved = [replace(e, label_id=None, model_written=True) for e in validation_ham(False)]
    steadied = without_drift(fallen, parent, validation_ham(True) + unmoved)
    assert steadied.manifest.calibration == parent.manifest.calibration


@pytest.mark.parametrize(("own_has_hive", "threshold"), [(False, 5.0), (True, 8.0)])
def test_only_the_sites_own_mail_raises_a_threshold_that_is_set_afresh(own_has_hive, threshold):
    parent, fitted = keyword_version({"hive": 4.0}), keyword_version({"hive": 9.0})
    lines = {"mail": Calibration(8.0, 1.0), "sms": parent.manifest.calibration["sms"]}
    fitted = replace(fitted, manifest=replace(fitted.manifest, calibration=lines))
    hard = [replace(e, label_id=None, model_written=True) for e in validation_ham(True)]
    own = [replace(e, group=f"{e.group}-own") for e in validation_ham(own_has_hive)]
    assert len(own) >= FEWEST_TO_MEASURE
    steadied = without_drift(fitted, parent, own + hard)
    assert steadied.manifest.calibration["mail"].threshold == threshold
