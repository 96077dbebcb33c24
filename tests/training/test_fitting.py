from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from gateway.errors import HauberkError
from gateway.message import Reader
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.slots import WORD_SLOTS, word_slot
from gateway.scoring.window_model import WindowModel
from training.calibrating import calibrate, line_for_rate
from training.dataset import written_examples
from training.evaluation import threshold_at, wilson
from training.fitting import fit_version
from training.window.solver import Prior, Problem, solve


@pytest.fixture(scope="module")
def texts():
    return [each for each in written_examples(Reader()) if each.message.channel == "sms"]


@pytest.fixture(scope="module")
def fitted(texts):
    return fit_version(texts, hardened=True)


def toy_problem():
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 6)) / 6
    aims = np.sign(rows @ [3, -3, 1, -1, 0, 0] + random.normal(size=300) / 4)
    return rows, Problem(csr_array(rows), aims, np.full(300, 0.5))


def test_without_bounds_the_solver_agrees_with_scikit_learn():
    rows, problem = toy_problem()
    free = Prior(np.zeros(6), np.ones(6), np.full(6, -np.inf), np.full(6, np.inf))
    expected = LinearSVC(C=0.5, fit_intercept=False).fit(rows, problem.aims).coef_[0]
    assert solve(problem, free, seed=0) == pytest.approx(expected, abs=0.02)


def test_the_solver_keeps_to_bounds_and_leaves_a_fixed_weight_alone():
    freedom = np.array([1.0, 1, 1, 1, 1, 0])
    weights = solve(toy_problem()[1], Prior(np.full(6, 0.5), freedom, np.zeros(6), np.ones(6)), 0)
    assert weights[[0, 1, 5]].tolist() == [1, 0, 0.5]


def test_the_gate_side_changes_nothing_and_a_fit_repeats(texts, fitted):
    flipped = [replace(e, spam=not e.spam) if e.side == "gate" else e for e in texts]
    assert fit_version(flipped, hardened=True).name == fitted.name


def test_only_a_two_sided_fit_repairs_good_words_and_lets_them_count_in_full(texts, fitted):
    two_sided = fit_version(texts, hardened=True, two_sided=True).model
    usual, both = (set(each.encoder.repair.targets) for each in (fitted.model, two_sided))
    assert usual < both
    floor = fitted.model.tables["sms"]["whole"].weights[:WORD_SLOTS].min()
    assert two_sided.tables["sms"]["whole"].weights[:WORD_SLOTS].min() < floor
    assert two_sided.tables["sms"]["window"].weights[:WORD_SLOTS].min() == 0


def test_a_channel_without_new_labels_keeps_its_scores(texts, fitted):
    mail = [each for each in written_examples(Reader()) if each.message.channel == "mail"][::20]
    child = fit_version(mail, parent=fitted, hardened=True)
    assert child.manifest.calibration["sms"] == fitted.manifest.calibration["sms"]
    for head, table in fitted.model.tables["sms"].items():
        assert (child.model.tables["sms"][head].weights == table.weights).all()


def test_only_a_fit_that_stays_near_its_parent_keeps_the_parents_threshold(texts):
    fewer = texts[::2]
    for family, keeps in (("window", True), ("svm", False)):
        parent = fit_version(texts, family=family, hardened=True)
        child = fit_version(fewer, family=family, parent=parent, hardened=True)
        assert (child.manifest.calibration["sms"] == parent.manifest.calibration["sms"]) == keeps


def test_one_chatty_sender_does_not_set_the_threshold(texts, fitted):
    chat = next(each for each in texts if each.side == "validation" and not each.spam)
    chatter = [replace(chat, model_written=False)] * 200
    child = fit_version([*texts[::2], *chatter], parent=fitted, hardened=True)
    assert child.manifest.calibration["sms"] == fitted.manifest.calibration["sms"]


def test_corrections_do_not_calibrate(texts, fitted):
    spam = [each for each in texts if each.spam and each.side == "validation"]
    mistakes = [replace(each, spam=False, correction=True) for each in spam]
    assert fit_version([*texts, *mistakes], hardened=True).name == fitted.name


def test_one_class_is_not_enough(texts):
    with pytest.raises(HauberkError, match="both ham and spam"):
        fit_version([each for each in texts if each.spam])


def test_points_stand_for_false_positive_rates():
    random = np.random.default_rng(0)
    line = line_for_rate(random.exponential(0.3, 50_000) - 1, 0.0025)
    points = line.points(random.exponential(0.3, 2_000_000) - 1)
    assert np.mean(points >= SPAM_THRESHOLD) == pytest.approx(0.0025, rel=0.2)
    assert np.mean(points >= SPAM_THRESHOLD + 5) == pytest.approx(0.00025, rel=0.3)


def test_the_mail_threshold_leaves_room_for_senders_that_validation_lacks():
    margins = np.random.default_rng(0).exponential(0.3, 5000) - 1
    at_the_rate = np.array(line_for_rate(margins, 0.0025).threshold)
    assert calibrate("mail", margins).points(at_the_rate) == pytest.approx(SPAM_THRESHOLD - 2.5)


def test_a_short_tail_leaves_those_senders_no_less_room():
    margins = np.random.default_rng(0).exponential(0.08, 5000) - 1
    at_the_rate = line_for_rate(margins, 0.0025).threshold
    assert calibrate("mail", margins).threshold == pytest.approx(at_the_rate + 0.2)


def test_thresholds_and_intervals():
    assert threshold_at(np.arange(300.0), 0.01) == 296
    assert threshold_at(np.arange(50.0), 0.01) == 49
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe (1998)


def test_a_refit_moves_the_words_of_its_ancestors_good_mail_slowly(texts, fitted):
    scams = [each for each in texts if each.spam and each.side == "training"][:200]
    one_sided = [replace(each, weight=5) for each in scams]
    forgetful = replace(fitted, model=WindowModel(fitted.model.tables, fitted.model.encoder))

    def everyday_weight(version):
        words = [word_slot(word) for word in ("the", "to", "you", "your", "at", "for")]
        return int(version.model.tables["sms"]["whole"].weights[words].sum())

    held, loose = (
        everyday_weight(fit_version(one_sided, parent=each, hardened=True)) - everyday_weight(each)
        for each in (fitted, forgetful)
    )
    assert 0 < held < loose / 2
